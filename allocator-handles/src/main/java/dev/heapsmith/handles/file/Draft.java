package dev.heapsmith.handles.file;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file that gets its name only when it is whole. It is locked while it is written, so a draft
 * with no lock is one that a kill has left.
 */
final class Draft implements Closeable {
  private static final Logger log = LoggerFactory.getLogger(HeapFile.class);

  private static final String PREFIX = "heapsmith";
  private static final String SUFFIX = ".new";
  private static final Pattern NAME = Pattern.compile(PREFIX + "\\d{10,}" + Pattern.quote(SUFFIX));

  final LockedFile file;

  private Draft(LockedFile file) {
    this.file = file;
  }

  /** Makes an empty one, which only its owner can read, in the folder of a path. */
  static Draft beside(Path path) throws IOException {
    Path folder = path.resolveSibling(".");
    Header.check(Files.isDirectory(folder), "its folder does not exist");
    while (true) {
      Path draft = Files.createTempFile(folder, PREFIX, SUFFIX);
      try {
        return new Draft(LockedFile.open(draft, true));
      } catch (LockedFile.InUse | NoSuchFileException takenForAbandoned) {
        Files.deleteIfExists(draft);
      } catch (IOException e) {
        Files.deleteIfExists(draft);
        throw e;
      }
    }
  }

  /** Deletes the drafts that kills have left in the folder of a path, as far as it may. */
  static void deleteAbandonedBeside(Path path) {
    try (DirectoryStream<Path> drafts =
        Files.newDirectoryStream(path.resolveSibling("."), Draft::isOne)) {
      for (Path draft : drafts) {
        try (LockedFile abandoned = LockedFile.open(draft, false)) {
          abandoned.allowRenameOrDelete();
          Files.delete(draft);
        } catch (IOException e) {
          log.debug("The draft {} stays", draft, e);
        }
      }
    } catch (IOException | DirectoryIteratorException e) {
      log.debug("The folder of {} cannot be searched for drafts", path, e);
    }
  }

  private static boolean isOne(Path path) {
    return NAME.matcher(path.getFileName().toString()).matches()
        && Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS);
  }

  /** Gives it a path, unless that has a file by now. Returns whether the draft got the path. */
  boolean createAs(Path path) throws IOException {
    file.sync();
    try {
      // A rename would replace the other file, which may be open already.
      Files.createLink(path, file.path);
    } catch (FileAlreadyExistsException e) {
      return false;
    }
    file.syncFolder();
    return true;
  }

  /** Puts it in the place of another file, with that one's permissions. */
  void replace(LockedFile former) throws IOException {
    file.sync();
    if (file.isPosix()) {
      takeOwnerAndPermissions(Files.readAttributes(former.path, PosixFileAttributes.class));
    }
    // The lock is on the file and not on its path, which a newer instance may have taken.
    Header.check(former.isAtItsPath(), "another file has appeared there");
    former.allowRenameOrDelete();
    file.allowRenameOrDelete();
    Files.move(file.path, former.path, StandardCopyOption.ATOMIC_MOVE);
    file.syncFolder();
  }

  private void takeOwnerAndPermissions(PosixFileAttributes former) {
    PosixFileAttributeView own =
        Files.getFileAttributeView(file.path, PosixFileAttributeView.class);
    try {
      own.setGroup(former.group());
      own.setPermissions(former.permissions());
      own.setOwner(former.owner());
    } catch (IOException e) {
      log.debug("{} stays the file of the user who has written it", file.path, e);
    }
  }

  @Override
  public void close() throws IOException {
    try {
      file.close();
    } finally {
      Files.deleteIfExists(file.path);
    }
  }
}

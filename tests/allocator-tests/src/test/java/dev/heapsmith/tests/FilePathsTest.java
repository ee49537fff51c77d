package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.file.FileCopy;
import dev.heapsmith.handles.file.HeapFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Paths that lead to no file yet, or to another one than a moment ago. */
@DisabledOnOs(OS.WINDOWS)
class FilePathsTest extends InAFile {
  @Test
  void aCopyLeavesAloneAFileThatHasTakenThePathMeanwhile() throws IOException {
    Handles.open(file, config("slab", MIB)).close();
    FileCopy.Blocks takePath =
        _ -> {
          Files.delete(file);
          Files.writeString(file, "a letter");
        };
    assertThatThrownBy(() -> FileCopy.write(file, HeapFile.Content.HANDLES, 1, "", takePath))
        .hasMessageContaining("another file");
    assertThat(file).hasContent("a letter");
    assertThat(folder.toFile().list()).containsExactly("a heap");
  }

  @Test
  void aCacheCreatesTheFileThatIsDeletedWhileItWaitsForTheLock() throws Exception {
    OffHeapCache.Builder next =
        OffHeapCache.builder(config("slab", MIB)).file(file).lockTimeout(Duration.ofMinutes(1));
    FutureTask<OffHeapCache> start = new FutureTask<>(next::build);
    try (OffHeapCache _ = cache("slab", MIB, 0)) {
      Thread waiter = Thread.ofPlatform().start(start);
      while (waiter.isAlive() && waiter.getState() != Thread.State.TIMED_WAITING) {
        Thread.sleep(1);
      }
      Files.delete(file);
      start.get().close();
    }
    assertThat(file).exists();
  }

  @Test
  void aLinkToNoFileHasItCreated() throws IOException {
    Path link = Files.createSymbolicLink(folder.resolve("link"), file.getFileName());
    try (Handles handles = Handles.open(link, config("slab", MIB))) {
      Files.delete(file);
      handles.copyTo(link);
    }
    assertThat(link).isSymbolicLink();
    assertThat(folder.toFile().list()).containsExactlyInAnyOrder("a heap", "link");

    Files.delete(file);
    Files.createSymbolicLink(file, link);
    assertThatThrownBy(() -> cache("slab", MIB, 0)).isInstanceOf(UncheckedIOException.class);
  }
}

package dev.heapsmith.handles.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LockedFileTest {
  /** Handles would refuse the empty file at every later open. */
  @Test
  void aFileThatWasJustDeletedIsNotCreatedAgain(@TempDir Path folder) {
    Path deleted = folder.resolve("deleted");
    assertThatThrownBy(() -> LockedFile.lock(deleted, "its key", true).close())
        .isInstanceOf(NoSuchFileException.class);
    assertThat(deleted).doesNotExist();
  }
}

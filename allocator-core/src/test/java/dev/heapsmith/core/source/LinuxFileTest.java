package dev.heapsmith.core.source;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class LinuxFileTest {
  /** Holes are filled with zeros, so a wrong answer would erase a heap. */
  @Test
  void aFileSystemThatCannotSeekHolesHasNone() {
    try (LinuxFile file = requireNonNull(LinuxFile.open(Path.of("/proc/self/status"), false))) {
      assertThat(file.nextHole(0)).isEqualTo(Long.MAX_VALUE);
      assertThatThrownBy(() -> file.nextData(0)).isInstanceOf(IOException.class);
    }
  }
}

package dev.heapsmith.races;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs jcstress in its shortest mode. {@code docs/guarantees.md} has the command for a long one.
 */
class RacesIT {
  @Test
  void noRaceHasAForbiddenOutcome(@TempDir Path folder) throws Exception {
    Process jcstress =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-jar",
                Path.of("target", "races.jar").toAbsolutePath().toString(),
                "-m",
                "quick",
                "-time",
                "1000",
                "-iters",
                "2",
                "-strideSize",
                "16",
                "-strideCount",
                "4",
                "-sc",
                "false",
                "-af",
                "NONE",
                "-jvmArgs",
                "-XX:+UseG1GC",
                "-v")
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
    try {
      String output = new String(jcstress.getInputStream().readAllBytes(), UTF_8);
      assertThat(jcstress.waitFor()).as(output).isZero();
      assertThat(output)
          .contains(
              "Failed tests: No matches.", "Error tests: No matches.", "[OK] dev.heapsmith.races.");
    } finally {
      jcstress.destroyForcibly();
    }
  }
}

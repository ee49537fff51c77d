package dev.heapsmith.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The packaged tool ranks a third party's jar, which it was not built with. */
class PluginIT {
  @Test
  void compareRanksTheBuddyAllocator() throws Exception {
    Path root = Path.of(System.getProperty("repository"));
    Process tool =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-jar",
                "tools/allocator-cli/target/heapsmith.jar",
                "compare",
                "--plugin",
                "examples/buddy/target/buddy-strategy-" + System.getProperty("version") + ".jar",
                "examples/traces/sqlite-small.mtrace")
            .directory(root.toFile())
            .redirectErrorStream(true)
            .start();
    assertThat(new String(tool.getInputStream().readAllBytes(), UTF_8))
        .containsPattern("\n  buddy +[\\d,.]+ +[\\d,]+ +[\\d.]+%")
        .contains("  slab ", "  tlsf ");
    assertThat(tool.waitFor()).isZero();
  }
}

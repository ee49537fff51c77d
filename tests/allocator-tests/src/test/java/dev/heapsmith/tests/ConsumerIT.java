package dev.heapsmith.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Builds an application outside the checkout, against the installed artifacts. */
class ConsumerIT {
  @Test
  void anApplicationRunsHoweverItIsPackedAndComesBackWarm(@TempDir Path project) throws Exception {
    Path original = Path.of(System.getProperty("repository"), "tests", "consumer");
    try (Stream<Path> files = Files.walk(original)) {
      for (Path file : files.skip(1).toList()) {
        Files.copy(file, project.resolve(original.relativize(file)));
      }
    }
    Programs.run(
        List.of(
            Path.of(System.getProperty("maven.home"), "bin", "mvn").toString(),
            "-B",
            "-q",
            "-f",
            project.toString(),
            "-Dmaven.repo.local=" + Path.of("target", "installed").toAbsolutePath(),
            "-Dheapsmith.version=" + System.getProperty("version"),
            "package"));
    String path =
        project.resolve("target/classes")
            + File.pathSeparator
            + Files.readString(project.resolve("target/path.txt"));

    for (List<String> launch :
        List.of(
            List.of("-cp", path, "com.example.app.App"),
            List.of(
                "-cp", project.resolve("target/minimised.jar").toString(), "com.example.app.App"),
            List.of("-p", path, "-m", "com.example.app/com.example.app.App"))) {
      for (String type : List.of("default", "tlsf", "freelist")) {
        List<String> command =
            new ArrayList<>(List.of(Programs.JAVA, "-Dheapsmith.app.type=" + type));
        command.addAll(launch);
        assertThat(Programs.withoutJvmWarning(Programs.run(command)))
            .containsExactly(
                "hello from " + type.replace("default", "slab"),
                "Quote[symbol=ACME, price=1.5]",
                "newest 19999, held by runCache");
      }
    }
    String file = project.resolve("pages").toString();
    assertThat(
            firstLineBeforeAKill("-p", path, "-m", "com.example.app/com.example.app.Pages", file))
        .isEqualTo("0 hits, and page 7");
    assertThat(
            firstLineBeforeAKill(
                "-cp",
                project.resolve("target/minimised.jar").toString(),
                "com.example.app.Pages",
                file))
        .isEqualTo("50000 hits, and page 7");
  }

  private static String firstLineBeforeAKill(String... arguments) throws Exception {
    Process process = new ProcessBuilder(Lists.asList(Programs.JAVA, arguments)).start();
    try {
      return process.inputReader(UTF_8).readLine();
    } finally {
      process.destroyForcibly().waitFor();
    }
  }
}

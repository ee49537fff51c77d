package dev.heapsmith.manual;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.reflect.ClassPath;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Makes every change of the public API show in a review. */
class ApiListingTest {
  private static final Set<String> PACKAGES =
      Stream.of(
              "",
              ".spi",
              ".core",
              ".core.jmx",
              ".core.tagged",
              ".handles",
              ".pool",
              ".debug",
              ".testkit",
              ".netty",
              ".arrow",
              ".arrow.defaults",
              ".micrometer",
              ".spark")
          .map(suffix -> "dev.heapsmith" + suffix)
          .collect(Collectors.toSet());

  @Test
  void theListingIsCurrent() throws IOException {
    List<String> names =
        ClassPath.from(getClass().getClassLoader()).getAllClasses().stream()
            .filter(type -> PACKAGES.contains(type.getPackageName()))
            .map(ClassPath.ClassInfo::getName)
            .sorted()
            .toList();
    StringWriter printed = new StringWriter();
    PrintWriter out = new PrintWriter(printed);
    String[] arguments =
        Stream.concat(
                Stream.of("-protected", "-cp", System.getProperty("java.class.path")),
                names.stream())
            .toArray(String[]::new);
    assertThat(ToolProvider.findFirst("javap").orElseThrow().run(out, out, arguments))
        .as(printed::toString)
        .isZero();

    String listing =
        Pattern.compile("(?ms)^public .*?^}\n")
            .matcher(printed.toString())
            .results()
            .map(MatchResult::group)
            .collect(Collectors.joining());
    Path current = Files.writeString(Path.of("target", "api.txt"), listing);
    assertThat(current)
        .as("if the change is meant, copy %s over api.txt", current)
        .hasSameTextualContentAs(Path.of("api.txt"));
  }
}

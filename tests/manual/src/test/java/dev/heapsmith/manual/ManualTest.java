package dev.heapsmith.manual;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Streams;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.HeapProvider;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.env.Environment;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.io.FileSystemResource;

/**
 * Compiles and runs the code in the README and the manual. A block that declares a class is a test
 * or a helper; the other blocks of a page run in order, as one method. The programs of the first
 * page are also run as a reader would run them: with no imports added, each in a JVM of its own.
 */
class ManualTest {
  private static final Path ROOT = Path.of(System.getProperty("repository"));
  private static final String CLASS_PATH = System.getProperty("java.class.path");
  private static final Pattern DECLARATION =
      Pattern.compile("(?m)^(?:public |final )*class (\\w+)");
  private static final String IMPORTS =
      """
      import static java.lang.foreign.ValueLayout.*;
      import module java.base;
      import dev.heapsmith.*;
      import dev.heapsmith.arrow.*;
      import dev.heapsmith.arrow.defaults.*;
      import dev.heapsmith.cache.*;
      import dev.heapsmith.core.*;
      import dev.heapsmith.debug.*;
      import dev.heapsmith.handles.*;
      import dev.heapsmith.micrometer.*;
      import dev.heapsmith.netty.*;
      import dev.heapsmith.pool.*;
      import dev.heapsmith.spark.*;
      import dev.heapsmith.spi.*;
      import dev.heapsmith.testkit.*;
      import io.micrometer.core.instrument.MeterRegistry;
      import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
      import io.netty.bootstrap.ServerBootstrap;
      import io.netty.buffer.*;
      import io.netty.channel.ChannelInitializer;
      import io.netty.channel.ChannelOption;
      import io.netty.channel.socket.SocketChannel;
      import org.apache.arrow.memory.*;
      import org.apache.arrow.vector.IntVector;
      import org.junit.jupiter.api.Test;
      import org.junit.jupiter.api.extension.ExtendWith;
      import org.springframework.boot.context.properties.bind.*;
      import org.springframework.core.env.Environment;
      """;

  @TempDir Path folder;

  static Stream<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      return Stream.concat(
          Stream.of(ROOT.resolve("README.md")),
          docs.filter(page -> page.toString().endsWith(".md")))
          .toList()
          .stream();
    }
  }

  private static List<String> matches(Path page, String regex) throws IOException {
    return Pattern.compile(regex, Pattern.DOTALL)
        .matcher(Files.readString(page))
        .results()
        .map(match -> match.group(1))
        .toList();
  }

  /** Compiles a page's code into the folder, and returns the classes that it declares. */
  private List<String> compile(Path page) throws IOException {
    StringBuilder statements = new StringBuilder();
    List<String> classes = new ArrayList<>();
    List<String> sources = new ArrayList<>();
    for (String block : matches(page, "```java\n(.*?)```")) {
      Matcher declaration = DECLARATION.matcher(block);
      if (declaration.find()) {
        classes.add(declaration.group(1));
        sources.add(source(declaration.group(1), block));
      } else {
        statements.append(block);
      }
    }
    sources.add(
        source(
            "Page",
            "public class Page { public static void run() throws Exception {\n"
                + statements
                + "}}"));
    javac(sources);
    return classes;
  }

  private void javac(List<String> sources) {
    List<String> arguments =
        new ArrayList<>(List.of("-proc:none", "-cp", CLASS_PATH, "-d", folder.toString()));
    arguments.addAll(sources);
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, errors, arguments.toArray(String[]::new)))
        .as(errors::toString)
        .isZero();
  }

  /** Returns each program of the first page, with the output that the page shows for it. */
  static Stream<Arguments> programs() throws IOException {
    Path page = ROOT.resolve("docs/getting-started.md");
    List<String> programs = matches(page, "```java\n(.*?)```");
    List<String> outputs = matches(page, "```text\n(.*?)```");
    assertThat(programs).hasSize(3).hasSameSizeAs(outputs);
    return Streams.zip(
        programs.stream(),
        outputs.stream(),
        (code, output) ->
            Arguments.of(
                DECLARATION.matcher(code).results().findFirst().orElseThrow().group(1),
                code,
                output));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("programs")
  void aFirstProgramPrintsWhatThePageShows(String name, String code, String output)
      throws Exception {
    javac(List.of(Files.writeString(folder.resolve(name + ".java"), code).toString()));
    Path out = folder.resolve("out.txt");
    Path err = folder.resolve("err.txt");
    ProcessBuilder java =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                name)
            .redirectOutput(out.toFile())
            .redirectError(err.toFile());
    java.environment().put("CLASSPATH", folder + File.pathSeparator + CLASS_PATH);
    Process process = java.start();
    try {
      assertThat(process.waitFor(Duration.ofMinutes(2))).as("%s ends", name).isTrue();
    } finally {
      process.destroyForcibly();
    }
    assertThat(process.exitValue()).as(Files.readString(err)).isZero();
    assertThat(Files.readString(out)).isEqualToNormalizingNewlines(output);
  }

  @ParameterizedTest
  @MethodSource("pages")
  void itsJavaRuns(Path page) throws Exception {
    List<String> classes = compile(page);
    Path services = Files.createDirectories(folder.resolve("META-INF/services"));
    Files.write(
        services.resolve(HeapProvider.class.getName()),
        classes.stream().filter(name -> name.endsWith("Provider")).toList());
    Files.write(
        services.resolve(HeapDecorator.class.getName()),
        classes.stream().filter(name -> name.endsWith("Decorator")).toList());
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, before)) {
      Thread.currentThread().setContextClassLoader(loader);
      loader.loadClass("Page").getMethod("run").invoke(null);
      SummaryGeneratingListener tests = new SummaryGeneratingListener();
      LauncherFactory.create()
          .execute(
              LauncherDiscoveryRequestBuilder.request()
                  .selectors(
                      classes.stream()
                          .map(name -> DiscoverySelectors.selectClass(loader, name))
                          .toList())
                  .build(),
              tests);
      assertThat(tests.getSummary().getFailures())
          .map(TestExecutionSummary.Failure::getException)
          .isEmpty();
      assertThat(tests.getSummary().getTestsSucceededCount() > 0)
          .isEqualTo(classes.stream().anyMatch(name -> name.endsWith("Test")));
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }

  @Test
  void springBootsYamlConfiguresAHeap() throws Exception {
    Path page = ROOT.resolve("docs/configuration.md");
    compile(page);
    StandardEnvironment environment = new StandardEnvironment();
    Path yaml = Files.write(folder.resolve("application.yml"), matches(page, "```yaml\n(.*?)```"));
    new YamlPropertySourceLoader()
        .load("application", new FileSystemResource(yaml))
        .forEach(environment.getPropertySources()::addLast);
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      Method load =
          loader
              .loadClass("SpringHeaps")
              .getDeclaredMethod("load", String.class, Environment.class);
      load.setAccessible(true);
      HeapConfig config = (HeapConfig) load.invoke(null, "cache", environment);
      assertThat(config.type()).isEqualTo("tlsf");
      assertThat(config.maxSize()).isEqualTo(256 << 20);
    }
  }

  private String source(String name, String code) throws IOException {
    return Files.writeString(folder.resolve(name + ".java"), IMPORTS + code).toString();
  }

  @ParameterizedTest
  @MethodSource("pages")
  void itsConfigurationLoads(Path page) throws IOException {
    for (String block : matches(page, "```properties\n(.*?)```")) {
      System.setProperty(
          "heapsmith.config",
          Files.writeString(folder.resolve("page.properties"), block).toString());
      try {
        Pattern.compile("(?m)^heapsmith\\.(\\w+)\\.")
            .matcher(block)
            .results()
            .forEach(line -> assertThat(HeapConfig.load(line.group(1)).options()).isNotEmpty());
      } finally {
        System.clearProperty("heapsmith.config");
      }
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void itsLinksLeadSomewhere(Path page) throws IOException {
    assertThat(matches(page, "]\\(([^):#]+)[)#]"))
        .allSatisfy(link -> assertThat(page.resolveSibling(link)).exists());
  }
}

package dev.heapsmith.arrow.defaults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;

class ArrowDefaultTest {
  private static final String CLASS_PATH = System.getProperty("java.class.path");

  @Test
  void aPlainRootAllocatorServesFromTheHeapNamedArrow() {
    try (RootAllocator allocator = new RootAllocator();
        ArrowBuf buffer = allocator.buffer(512 << 10)) {
      assertThat(buffer.memoryAddress() % 64).isZero();
      assertThat(ArrowDefault.heap().stats().usedBytes()).isEqualTo(512 << 10);
      assertThatThrownBy(() -> allocator.buffer(1 << 20)).hasMessageContaining("heap 'arrow'");
    }
  }

  @Test
  void itServesOnTheModulePath() throws IOException {
    assertThat(
            runApplication(
                "--module-path=" + entries("allocator-|arrow-memory-core|guava|slf4j-api"),
                "--add-modules=dev.heapsmith.arrow.defaults",
                "--add-opens=java.base/java.nio=org.apache.arrow.memory.core",
                "--class-path=target/test-classes"))
        .contains("heap 'arrow' holds 1024");
  }

  @Test
  void behindArrowsOwnJarItSaysWhatToExclude() throws IOException {
    assertThat(
            runApplication(
                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                "--class-path=" + entries("arrow-memory-unsafe") + File.pathSeparator + CLASS_PATH))
        .contains("HeapConfigException", "exclude arrow-memory-unsafe");
  }

  /** Returns the libraries on this test's class path whose paths have a match. */
  private static String entries(String regex) {
    return Pattern.compile(File.pathSeparator)
        .splitAsStream(CLASS_PATH)
        .filter(Pattern.compile(regex).asPredicate())
        .filter(entry -> !entry.endsWith("test-classes"))
        .collect(joining(File.pathSeparator));
  }

  private static String runApplication(String... options) throws IOException {
    List<String> command = new ArrayList<>(List.of(options));
    command.addFirst(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("dev.heapsmith.arrow.app.Application");
    Process jvm = new ProcessBuilder(command).redirectErrorStream(true).start();
    return new String(jvm.getInputStream().readAllBytes(), UTF_8);
  }
}

package dev.heapsmith.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Starts the JVMs that are measured, with the options on which each peer is at its best. */
record Jvms(List<String> extraOptions) {
  static final List<String> OPTIONS =
      List.of(
          "-Xms1g",
          "-Xmx4g",
          // Small enough to be resident after the warm-up, or garbage would be charged page faults.
          "-Xmn96m",
          "-XX:+UseG1GC",
          "--add-opens=java.base/java.nio=ALL-UNNAMED",
          "--sun-misc-unsafe-memory-access=allow",
          "-Dio.netty.leakDetection.level=disabled",
          "-Dio.netty.noUnsafe=false",
          "-Dio.netty.tryReflectionSetAccessible=true",
          "-Dio.netty.allocator.useCacheForAllThreads=true",
          "-Dorg.caffinitas.ohc.allocator=unsafe",
          "-Darrow.allocation.manager.type=Netty");

  /** Runs a main class on a peer, whose name may be followed by options for its JVM alone. */
  Process start(Class<?> main, String peer, String... arguments) throws IOException {
    List<String> words = Splitter.on(' ').omitEmptyStrings().splitToList(peer);
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                "-Dcheckout=" + System.getProperty("checkout", ".")));
    command.addAll(OPTIONS);
    if (!peer.contains("--illegal-native-access")) {
      command.add("--enable-native-access=ALL-UNNAMED");
    }
    if (main == TurnTaker.class) {
      // Threads that the JVM started later would count as the allocator's memory.
      command.addAll(
          List.of("-XX:-UseDynamicNumberOfCompilerThreads", "-XX:-UseDynamicNumberOfGCThreads"));
    }
    command.addAll(extraOptions);
    command.addAll(words.subList(1, words.size()));
    command.addAll(List.of(main.getName(), words.getFirst()));
    command.addAll(List.of(arguments));
    ProcessBuilder process =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    if (main == TurnTaker.class) {
      // When it is timed, mimalloc keeps its memory, which is faster on large blocks.
      process
          .environment()
          .putAll(Map.of("MIMALLOC_PURGE_DELAY", "-1", "MIMALLOC_ALLOW_DECOMMIT", "0"));
      // Enough of glibc's arenas that the timed threads share none with the JVM's own.
      process
          .environment()
          .put(
              "MALLOC_ARENA_MAX",
              Integer.toString(64 + 8 * Runtime.getRuntime().availableProcessors()));
    }
    return process.start();
  }

  /** Runs a main class to its end, and returns the numbers that it prints. */
  double[] numbersFrom(Class<?> main, String peer, String... arguments) throws IOException {
    try (BufferedReader out = start(main, peer, arguments).inputReader(UTF_8)) {
      return out.lines().mapToDouble(Double::parseDouble).toArray();
    }
  }
}

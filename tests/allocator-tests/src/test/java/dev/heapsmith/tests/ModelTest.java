package dev.heapsmith.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.tests.model.Model;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs {@link Model} in a JVM of its own, whose Java heap it may fill. */
class ModelTest {
  private static final int SEEDS_IN_THE_BUILD = 60;

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void everyBlockSurvivesIntrudersClosedHeapsAndErrors() {
    Long seed = Long.getLong("model.seed");
    Long minutes = Long.getLong("model.minutes");
    long first = seed != null ? seed : minutes != null ? System.currentTimeMillis() : 1;
    long seeds = minutes != null ? Long.MAX_VALUE : seed != null ? 1 : SEEDS_IN_THE_BUILD;
    Duration time = Duration.ofMinutes(minutes != null ? minutes : 2);
    List<String> command =
        Programs.java(
            List.of(
                Programs.NATIVE_ACCESS,
                "-Xmx24m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=" + (minutes != null ? 4 : 1),
                "-XX:MaxJavaStackTraceDepth=40"),
            Model.class,
            "" + first,
            "" + seeds,
            "" + time.toSeconds());
    String output = Programs.run(command, time.plusMinutes(1));
    System.out.print(output);
    assertThat(output).containsPattern("[1-9]\\d* seeds passed");
  }
}

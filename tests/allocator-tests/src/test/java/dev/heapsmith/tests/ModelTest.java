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
    Seeds seeds = Seeds.chosen(SEEDS_IN_THE_BUILD, Duration.ofMinutes(2));
    List<String> command =
        Programs.java(
            List.of(
                Programs.NATIVE_ACCESS,
                "-Xmx24m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=" + (seeds.areEndless() ? 4 : 1),
                "-XX:MaxJavaStackTraceDepth=40"),
            Model.class,
            "" + seeds.first(),
            "" + seeds.count(),
            "" + seeds.time().toSeconds());
    String output = Programs.run(command, seeds.time().plusMinutes(1));
    System.out.print(output);
    assertThat(output).containsPattern("[1-9]\\d* seeds passed");
  }
}

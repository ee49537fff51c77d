package dev.heapsmith.cache;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs seeds of {@link CacheRun}: a few in the build, one with {@code -Dmodel.seed}, or new ones
 * for {@code -Dmodel.minutes}.
 */
class CacheModelTest {
  private static final int SEEDS_IN_THE_BUILD = 40;

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void everyCallIsRightAndEndsAtABoundedCost(@TempDir Path folder) {
    Long only = Long.getLong("model.seed");
    Long minutes = Long.getLong("model.minutes");
    long first = only != null ? only : minutes != null ? System.currentTimeMillis() : 1;
    long seeds = minutes != null ? Long.MAX_VALUE : only != null ? 1 : SEEDS_IN_THE_BUILD;
    long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(minutes != null ? minutes : 10);
    long passed = 0;
    for (; passed < seeds && deadline - System.nanoTime() > 0; passed++) {
      CacheRun run = new CacheRun(first + passed, folder);
      assertDoesNotThrow(
          () -> assertTimeoutPreemptively(Duration.ofMinutes(3), run::execute),
          "Repeat with -Dmodel.seed=" + (first + passed) + ": " + run);
    }
    System.out.printf("%d seeds passed, from %d%n", passed, first);
  }
}

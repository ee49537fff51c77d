package dev.heapsmith.tests;

import java.time.Duration;

/**
 * The seeds that a model runs: a few in the build, one with {@code -Dmodel.seed}, or new ones for
 * {@code -Dmodel.minutes}.
 *
 * @param time after which no further seed begins
 */
record Seeds(long first, long count, Duration time) {
  static Seeds chosen(int countInTheBuild, Duration timeInTheBuild) {
    Long only = Long.getLong("model.seed");
    Long minutes = Long.getLong("model.minutes");
    return minutes == null
        ? new Seeds(only == null ? 1 : only, only == null ? countInTheBuild : 1, timeInTheBuild)
        : new Seeds(
            only == null ? System.currentTimeMillis() : only,
            Long.MAX_VALUE,
            Duration.ofMinutes(minutes));
  }

  boolean areEndless() {
    return count == Long.MAX_VALUE;
  }
}

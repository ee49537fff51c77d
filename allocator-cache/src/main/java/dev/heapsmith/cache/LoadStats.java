package dev.heapsmith.cache;

import java.time.Duration;

/**
 * The counters of a cache's loaders at one moment.
 *
 * @param successes loaders that returned, with a value or with null
 * @param failures loaders that threw
 * @param time that all of them took
 */
public record LoadStats(long successes, long failures, Duration time) {}

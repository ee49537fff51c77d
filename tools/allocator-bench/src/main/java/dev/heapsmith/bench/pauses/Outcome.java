package dev.heapsmith.bench.pauses;

/**
 * What a scenario measured. The last two are NaN where there is no cache.
 *
 * @param dataShare the bytes of the entries over the limit, at the end
 * @param evictedBytes by the timed puts alone
 */
record Outcome(Timings timings, double dataShare, double evictedBytes) {}

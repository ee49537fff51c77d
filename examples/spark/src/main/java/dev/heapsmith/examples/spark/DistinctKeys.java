package dev.heapsmith.examples.spark;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Finds how many keys come how often. Each task first counts its own, in a heap that Spark keeps
 * within its budget.
 */
public final class DistinctKeys {
  static final int KEYS = 150_000;

  private DistinctKeys() {}

  /** The keys by their count, and how often the tasks spilled. */
  record Answer(Map<Long, Long> keysByCount, long spills) {}

  public static void main(String[] args) {
    try (JavaSparkContext spark =
        new JavaSparkContext(new SparkConf().setAppName("distinct-keys"))) {
      System.out.println(count(spark));
    }
  }

  /** Two tasks each see every key, and the even ones twice. */
  static Answer count(JavaSparkContext spark) {
    org.apache.spark.util.LongAccumulator spills = spark.sc().longAccumulator();
    Map<Long, Long> keysByCount =
        spark
            .parallelize(List.of(0, 1), 2)
            .flatMapToPair(
                _ -> {
                  Counts counts = new Counts();
                  LongStream.concat(
                          LongStream.range(0, KEYS),
                          LongStream.range(0, KEYS / 2).map(half -> 2 * half))
                      .forEach(counts::add);
                  spills.add(counts.spills());
                  return counts.drain();
                })
            .reduceByKey(Long::sum)
            .values()
            .countByValue();
    return new Answer(new TreeMap<>(keysByCount), spills.value());
  }
}

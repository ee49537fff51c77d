package dev.heapsmith.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

class DistinctKeysTest {
  @Test
  void onTwoExecutorJvmsTheAggregationSpillsIsRightAndLeavesNothing() throws IOException {
    Files.createDirectories(Path.of(System.getenv("SPARK_HOME"), "jars"));
    SparkConf conf =
        new SparkConf()
            .setMaster("local-cluster[2,1,1024]")
            .setAppName("test")
            .set("spark.driver.host", "127.0.0.1")
            .set("spark.ui.enabled", "false")
            .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
            .set("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
            .set("spark.executorEnv.JAVA_HOME", System.getProperty("java.home"))
            .set("spark.scheduler.minRegisteredResourcesRatio", "1")
            .set("spark.cores.max", "2")
            .set("spark.memory.offHeap.enabled", "true")
            .set("spark.memory.offHeap.size", "2m")
            .set("spark.buffer.pageSize", "64k")
            .set("spark.unsafe.exceptionOnMemoryLeak", "true");
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      DistinctKeys.Answer answer = DistinctKeys.count(spark);
      assertThat(answer.keysByCount())
          .isEqualTo(Map.of(2L, DistinctKeys.KEYS / 2L, 4L, DistinctKeys.KEYS / 2L));
      assertThat(answer.spills()).isGreaterThanOrEqualTo(4);

      Map<Long, Long> usedByProcess =
          spark
              .parallelize(List.of(0, 1), 2)
              .mapToPair(
                  _ ->
                      new Tuple2<>(
                          ProcessHandle.current().pid(),
                          SparkEnv.get().memoryManager().executionMemoryUsed()))
              .collectAsMap();
      assertThat(new HashMap<>(usedByProcess))
          .hasSize(2)
          .doesNotContainKey(ProcessHandle.current().pid())
          .allSatisfy((_, used) -> assertThat(used).isZero());
    }
  }
}

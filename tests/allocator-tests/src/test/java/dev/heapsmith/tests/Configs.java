package dev.heapsmith.tests;

import com.google.common.base.Splitter;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The heaps that tests run on, each written as options between spaces. */
final class Configs {
  static final long KIB = 1024;
  static final long MIB = 1024 * KIB;

  static final String GENERAL = "dev.heapsmith.tests.Configs#general";
  static final String ALL = "dev.heapsmith.tests.Configs#all";

  private Configs() {}

  static Stream<String> general() {
    return Stream.of("slab", "tlsf", "freelist", "freelist fit=best");
  }

  static Stream<String> all() {
    return Stream.concat(general(), Stream.of("pool"));
  }

  /** Starts a configuration. A pool gets the given block size. */
  static HeapConfig.Builder of(String heap, long blockSize) {
    HeapConfig.Builder config = HeapConfig.builder("tested");
    Splitter.on(' ').withKeyValueSeparator('=').split("type=" + heap).forEach(config::option);
    return heap.startsWith("pool") ? config.option("block-size", blockSize) : config;
  }

  static long[] allocate(Heap heap, int count, long size) {
    return LongStream.generate(() -> heap.malloc(size)).limit(count).toArray();
  }

  static List<Long> fill(Heap heap, long size) {
    return Stream.generate(() -> heap.tryMalloc(size, 1))
        .takeWhile(address -> address != 0)
        .collect(Collectors.toCollection(ArrayList::new));
  }
}

package dev.heapsmith.examples;

import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Lists the examples, or runs one. */
public final class Examples {
  record Example(String name, String shows, Runnable program) {}

  static final List<Example> ALL =
      List.of(
          new Example(
              "fifty-kib", "freelist: blocks split and merge in one fixed region", FiftyKib::run),
          new Example(
              "chunk-size",
              "what a badly fitting chunk size wastes, and two cures",
              ChunkSize::run),
          new Example("symbol-cache", "a frozen heap whose handler evicts", SymbolCache::run),
          new Example(
              "concurrent-cache",
              "a cache for many threads, through a shift in sizes",
              ConcurrentCache::run),
          new Example(
              "memtable",
              "epochs: a skip list with no lock; add --bench [ENTRIES] to time it",
              Memtable::run),
          new Example("warm-restart", "a cache in a file, which comes back full", WarmRestart::run),
          new Example(
              "budgets", "two heaps under one limit, from heapsmith.properties", Budgets::run),
          new Example("tlsf", "a buffer that grows in place", GrowingBuffer::run),
          new Example(
              "slab", "messages allocated on one thread and freed on others", Messages::run),
          new Example(
              "tiny-objects",
              "pool: records off the heap, beside Java objects and malloc",
              TinyObjects::run),
          new Example("native-call", "qsort and strlen on an arena", NativeCall::run),
          new Example(
              "sqlite", "a C library under a heap's limit; it needs SQLite installed", Sqlite::run),
          new Example(
              "openssl", "a C library that frees as threads end; it needs OpenSSL 3", OpenSsl::run),
          new Example(
              "leak-hunt", "debug: a leak and an overrun, with their stacks", LeakHunt::run),
          new Example(
              "failure-paths",
              "testkit: a leak that only shows when memory runs out",
              FailurePaths::run),
          new Example("netty", "Netty's buffers on a heap", NettyBuffers::run),
          new Example("arrow", "Arrow's vectors on a heap", ArrowVectors::run),
          new Example("micrometer", "a heap's meters", Meters::run));

  private Examples() {}

  public static void main(String[] args) {
    if (args.length == 0) {
      ALL.forEach(example -> System.out.printf("%-16s %s%n", example.name, example.shows));
      return;
    }
    if (String.join(" ", args).matches("memtable --bench( [1-9]\\d{0,8})?")) {
      MemtableBenchmark.run(args.length > 2 ? Integer.parseInt(args[2]) : 10_000_000);
      return;
    }
    Optional<Example> chosen =
        ALL.stream().filter(example -> List.of(args).equals(List.of(example.name))).findFirst();
    if (chosen.isEmpty()) {
      System.err.println(
          "heapsmith: name one example: "
              + ALL.stream().map(Example::name).collect(Collectors.joining(", ")));
      System.exit(2);
    }
    chosen.orElseThrow().program.run();
  }
}

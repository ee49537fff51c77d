package dev.heapsmith.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.Codec;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.cache.TypedCache;
import java.util.concurrent.atomic.AtomicLong;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LL_Result;

/** A cache's readers and loaders, against its writers. */
public final class CacheRaces {
  /** One for all trials, which each leave it as they found it, and so never make it evict. */
  private static final TypedCache<Long, String> CACHE =
      OffHeapCache.builder(HeapConfig.builder("race").maxSize(1 << 28).build())
          .build()
          .typed(Codec.LONG, Codec.STRING);

  private static final AtomicLong KEYS = new AtomicLong();

  private CacheRaces() {}

  /** The old value's block goes to another key at once. */
  @JCStressTest
  @Outcome(
      id = {"old, old", "old, new", "new, new"},
      expect = ACCEPTABLE)
  @State
  public static class Replace {
    private final long key = KEYS.incrementAndGet();

    public Replace() {
      CACHE.put(key, "old");
    }

    @Actor
    public void reader(LL_Result result) {
      result.r1 = CACHE.get(key);
      result.r2 = CACHE.get(key);
    }

    @Actor
    public void writer() {
      CACHE.put(key, "new");
      CACHE.put(-key, "bad");
    }

    @Arbiter
    public void tidy() {
      CACHE.remove(key);
      CACHE.remove(-key);
    }
  }

  @JCStressTest
  @Outcome(
      id = {"loaded, put", "put, put"},
      expect = ACCEPTABLE)
  @State
  public static class LoadAgainstPut {
    private final long key = KEYS.incrementAndGet();

    @Actor
    public void loader(LL_Result result) {
      result.r1 = CACHE.get(key, _ -> "loaded");
    }

    @Actor
    public void writer() {
      CACHE.put(key, "put");
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = CACHE.get(key);
      CACHE.remove(key);
    }
  }
}

package dev.heapsmith.bench.caches;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.cache.OffHeapCache;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.caffinitas.ohc.CacheSerializer;
import org.caffinitas.ohc.HashAlgorithm;
import org.caffinitas.ohc.OHCache;
import org.caffinitas.ohc.OHCacheBuilder;
import org.ehcache.config.builders.ResourcePoolsBuilder;
import org.ehcache.config.builders.UserManagedCacheBuilder;
import org.ehcache.config.units.MemoryUnit;
import org.jspecify.annotations.Nullable;

/** A cache of bytes by key, under a limit in bytes. Each copies values in and out. */
public record CachePeer(
    BiConsumer<byte[], byte[]> put,
    Function<byte[], byte @Nullable []> get,
    Function<List<byte[]>, List<byte @Nullable []>> getAll,
    LongSupplier size) {
  /** For a cache with no faster way to get several keys than one by one. */
  CachePeer(
      BiConsumer<byte[], byte[]> put, Function<byte[], byte @Nullable []> get, LongSupplier size) {
    this(put, get, keys -> new ArrayList<>(Lists.transform(keys, get::apply)), size);
  }

  private static final int OHC_SEGMENTS = 64;

  private static final CacheSerializer<byte[]> BYTES =
      new CacheSerializer<>() {
        @Override
        public void serialize(byte[] bytes, ByteBuffer buffer) {
          buffer.put(bytes);
        }

        @Override
        public byte[] deserialize(ByteBuffer buffer) {
          byte[] bytes = new byte[buffer.remaining()];
          buffer.get(bytes);
          return bytes;
        }

        @Override
        public int serializedSize(byte[] bytes) {
          return bytes.length;
        }
      };

  /**
   * Opens {@code ohc-murmur3}, {@code ohc-crc32c}, {@code ehcache}, {@code caffeine}, {@code
   * cache-in-file} or {@code cache-on-HEAP}.
   *
   * @param entries about how many it will hold, which OHC is told
   */
  public static CachePeer open(String name, long limit, int entries) {
    return switch (name) {
      case "ohc-murmur3" -> ohc(HashAlgorithm.MURMUR3, limit, entries);
      case "ohc-crc32c" -> ohc(HashAlgorithm.CRC32C, limit, entries);
      case "ehcache" -> ehcache(limit);
      case "caffeine" ->
          of(
              Caffeine.newBuilder()
                  .executor(Runnable::run)
                  .maximumWeight(limit)
                  .<ByteBuffer, byte[]>weigher((key, value) -> key.capacity() + value.length)
                  .build());
      case "cache-in-file" ->
          of(
              Reopening.<OffHeapCache>inScratchFile(
                  file ->
                      OffHeapCache.builder(Peers.config("slab,max-size=" + limit))
                          .file(file)
                          .build()));
      default -> of(ours(name, limit));
    };
  }

  static OffHeapCache ours(String name, long limit) {
    return OffHeapCache.builder(Peers.config(name.replace("cache-on-", "") + ",max-size=" + limit))
        .build();
  }

  static CachePeer of(OffHeapCache cache) {
    return new CachePeer(cache::put, cache::get, cache::getAll, cache::size);
  }

  static CachePeer of(Cache<ByteBuffer, byte[]> cache) {
    return new CachePeer(
        (key, value) -> cache.put(ByteBuffer.wrap(key.clone()), value.clone()),
        key -> {
          byte[] value = cache.getIfPresent(ByteBuffer.wrap(key));
          return value == null ? null : value.clone();
        },
        cache::estimatedSize);
  }

  private static CachePeer ohc(HashAlgorithm hash, long limit, int entries) {
    OHCache<byte[], byte[]> cache =
        OHCacheBuilder.<byte[], byte[]>newBuilder()
            .keySerializer(BYTES)
            .valueSerializer(BYTES)
            .hashMode(hash)
            .capacity(limit)
            .segmentCount(OHC_SEGMENTS)
            .hashTableSize(2 * entries / OHC_SEGMENTS)
            .build();
    return new CachePeer(cache::put, cache::get, cache::size);
  }

  /** Its off-heap tier alone. An array has no {@code equals}, so a key is a string of its bytes. */
  private static CachePeer ehcache(long limit) {
    var cache =
        UserManagedCacheBuilder.newUserManagedCacheBuilder(String.class, byte[].class)
            .withResourcePools(
                ResourcePoolsBuilder.newResourcePoolsBuilder().offheap(limit, MemoryUnit.B))
            .build(true);
    return new CachePeer(
        (key, value) -> cache.put(new String(key, ISO_8859_1), value),
        key -> cache.get(new String(key, ISO_8859_1)),
        () -> Iterables.size(cache));
  }

  /** Returns the key of a number: 16 bytes, well mixed, as a digest is. */
  public static byte[] key(long number) {
    long mixed = number * 0x9E3779B97F4A7C15L;
    return ByteBuffer.allocate(16)
        .putLong(mixed)
        .putLong(Long.reverse(mixed) * 0xC2B2AE3D27D4EB4FL)
        .array();
  }
}

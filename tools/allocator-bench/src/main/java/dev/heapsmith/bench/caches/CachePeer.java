package dev.heapsmith.bench.caches;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.cache.OffHeapCache;
import java.nio.ByteBuffer;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.caffinitas.ohc.CacheSerializer;
import org.caffinitas.ohc.HashAlgorithm;
import org.caffinitas.ohc.OHCache;
import org.caffinitas.ohc.OHCacheBuilder;
import org.jspecify.annotations.Nullable;

/** A cache of bytes by key, under a limit in bytes. Each copies values in and out. */
public record CachePeer(
    BiConsumer<byte[], byte[]> put, Function<byte[], byte @Nullable []> get, LongSupplier size) {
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
   * Opens {@code ohc-murmur3}, {@code ohc-crc32c}, {@code caffeine}, {@code cache-in-file} or
   * {@code cache-on-HEAP}.
   *
   * @param entries about how many it will hold, which OHC is told
   */
  public static CachePeer open(String name, long limit, int entries) {
    return switch (name) {
      case "ohc-murmur3" -> ohc(HashAlgorithm.MURMUR3, limit, entries);
      case "ohc-crc32c" -> ohc(HashAlgorithm.CRC32C, limit, entries);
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
    return new CachePeer(cache::put, cache::get, cache::size);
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

  /** Returns the key of a number: 16 bytes, well mixed, as a digest is. */
  public static byte[] key(long number) {
    long mixed = number * 0x9E3779B97F4A7C15L;
    return ByteBuffer.allocate(16)
        .putLong(mixed)
        .putLong(Long.reverse(mixed) * 0xC2B2AE3D27D4EB4FL)
        .array();
  }
}

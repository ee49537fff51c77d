package dev.heapsmith.spring;

import static com.google.common.base.Preconditions.checkArgument;

import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cache.Cache.ValueWrapper;
import org.springframework.cache.support.SimpleValueWrapper;

/**
 * The format of one cache's values: the type's number, the writer's mark, the original's {@link
 * Fingerprint}, and the codec's bytes. A value that does not come back as it went in is neither
 * stored nor returned.
 */
final class StoredValues {
  private static final int HEADER = 3 * Long.BYTES;
  private static final Logger log = LoggerFactory.getLogger(HeapsmithCacheManager.class);

  /** The types that were worked out when the application had this many cached methods. */
  private record Known(int methods, ValueTypes types) {}

  private final long run = new SecureRandom().nextLong();
  private final String cache;
  private final String lifetime;
  private final ValueCodec codec;
  private final CachedMethods methods;
  private final Set<Class<?>> reported = ConcurrentHashMap.newKeySet();
  private volatile @Nullable Known known;

  StoredValues(String cache, String lifetime, ValueCodec codec, CachedMethods methods) {
    this.cache = cache;
    this.lifetime = lifetime;
    this.codec = codec;
    this.methods = methods;
  }

  ValueTypes types() {
    Known seen = known;
    return seen != null && seen.methods == methods.count() ? seen.types : refreshTypes();
  }

  private synchronized ValueTypes refreshTypes() {
    int count = methods.count();
    Known seen = known;
    if (seen == null || seen.methods != count) {
      ValueTypes types = new ValueTypes(methods.of(cache), lifetime);
      if (seen != null) {
        types.admitAllOf(seen.types);
      }
      seen = new Known(count, types);
      known = seen;
    }
    return seen.types;
  }

  /** Returns null if the value cannot be stored faithfully, and logs why. */
  byte @Nullable [] encode(@Nullable Object value) {
    ValueTypes types = types();
    if (value == null) {
      return ByteBuffer.allocate(HEADER).putLong(types.admit(ValueTypes.NULL)).array();
    }
    RuntimeException firstFailure = null;
    for (Type type : types.candidatesFor(value)) {
      try {
        byte[] bytes = codec.encode(value, type);
        long fingerprint = fingerprintOf(value);
        checkArgument(
            codec.isExact() || fingerprintOf(codec.decode(bytes.clone(), type)) == fingerprint,
            "read back as %s, it differs: the codec drops or alters a field, or changes a class",
            type.getTypeName());
        return ByteBuffer.allocate(HEADER + bytes.length)
            .putLong(types.admit(type))
            .putLong(markOf(type))
            .putLong(fingerprint)
            .put(bytes)
            .array();
      } catch (RuntimeException e) {
        firstFailure = firstFailure == null ? e : firstFailure;
      }
    }
    reportUncached(value, String.valueOf(firstFailure));
    return null;
  }

  /** Returns null if there are no bytes, or they no longer give the value that was stored. */
  @Nullable ValueWrapper decode(byte @Nullable [] stored) {
    if (stored == null || stored.length < HEADER) {
      return null;
    }
    ByteBuffer header = ByteBuffer.wrap(stored);
    Type type = types().byId(header.getLong());
    if (type == null) {
      return null;
    } else if (type.equals(ValueTypes.NULL)) {
      return new SimpleValueWrapper(null);
    }
    try {
      Object value = codec.decode(Arrays.copyOfRange(stored, HEADER, stored.length), type);
      // What this run has written was checked then, and its classes cannot have changed since.
      boolean isOurs = header.getLong() == markOf(type);
      return isOurs || fingerprintOf(value) == header.getLong()
          ? new SimpleValueWrapper(value)
          : null;
    } catch (RuntimeException outdated) {
      log.debug("Cache '{}' can no longer read an entry as {}", cache, type, outdated);
      return null;
    }
  }

  /** Differs from run to run, and between two classes of one name. */
  private long markOf(Type type) {
    return run + type.hashCode();
  }

  private long fingerprintOf(Object value) {
    return codec.isExact() ? 0 : Fingerprint.VALUE.of(value).asLong();
  }

  /** Warns once for each class, as the next call is likely to fail alike. */
  void reportUncached(@Nullable Object value, String reason) {
    if (value != null && reported.add(value.getClass())) {
      log.warn("Cache '{}' does not keep a {}: {}", cache, value.getClass().getName(), reason);
    }
  }
}

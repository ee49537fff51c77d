package dev.heapsmith.bench.peers;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.pool.ObjectPool;
import dev.heapsmith.pool.Struct;

/** Records of 64 bytes in an {@link ObjectPool}. Each allocation stores all eight fields. */
final class ObjectPoolSlots implements Slots {
  record Particle(
      double x, double y, double z, double dx, double dy, double dz, double mass, long id) {}

  private final ObjectPool<Particle> pool;
  private final Particle particle = new Particle(1, 2, 3, 4, 5, 6, 7, 8);
  private final long[] references;

  static Slots.Factory factory() {
    ObjectPool<Particle> pool =
        ObjectPool.of(Struct.of(Particle.class), HeapConfig.builder("bench").build());
    return count -> new ObjectPoolSlots(pool, count);
  }

  private ObjectPoolSlots(ObjectPool<Particle> pool, int count) {
    this.pool = pool;
    references = new long[count];
  }

  @Override
  public void allocate(int slot, int size) {
    references[slot] = pool.create(particle);
  }

  @Override
  public void free(int slot) {
    pool.destroy(references[slot]);
  }
}

package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Systems with pages of 16 and 64 KiB, simulated in a JVM that is told of such pages. */
@EnabledOnOs(OS.LINUX)
class LargePagesTest {
  private static final String PAGE_SIZE = "dev.heapsmith.test.pageSize";

  @ParameterizedTest
  @ValueSource(longs = {16 * KIB, 64 * KIB})
  void alignmentZeroingAndPurgingRespectTheSystemsPages(long pageSize) {
    List<String> options =
        List.of(Programs.NATIVE_ACCESS, "-ea", "-D" + PAGE_SIZE + "=" + pageSize);
    assertThat(Programs.run(Programs.java(options, Program.class))).isEmpty();
  }

  static final class Program {
    public static void main(String[] args) {
      Configs.general()
          .forEach(
              type -> {
                try (Heap heap = Heaps.create(Configs.of(type, 0).chunkSize(500_000).build())) {
                  use(heap);
                }
              });
    }

    private static void use(Heap heap) {
      List<MemorySegment> blocks = new ArrayList<>();
      List<Long> holes = new ArrayList<>();
      for (long alignment = 1; alignment <= 2 * MIB; alignment *= 2) {
        MemorySegment block = heap.reallocate(heap.allocate(100, alignment), 70_000);
        assertThat(block.address() % alignment).isZero();
        assertThat(block.toArray(JAVA_BYTE)).containsOnly(0);
        blocks.add(block.fill((byte) 1));
        blocks.add(heap.allocate(48).fill((byte) 1));
        holes.add(heap.allocate(200_000).fill((byte) 2).address());
      }
      holes.forEach(heap::free);
      heap.trim();
      assertThat(heap.stats().purgedBytes()).isPositive();
      blocks.forEach(block -> assertThat(block.toArray(JAVA_BYTE)).containsOnly(1));
      heap.walk(
          new BlockVisitor() {
            @Override
            public void chunk(long address, long size) {
              assertThat(address % Long.getLong(PAGE_SIZE))
                  .as("no two chunks share a page")
                  .isZero();
            }

            @Override
            public void block(long address, long size, boolean used) {}
          });
    }
  }
}

package dev.heapsmith.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.Arena;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AllocationFailuresTest {
  @Test
  void carefulCodeSurvivesEveryFailure() {
    assertThat(
            AllocationFailures.failEachInTurn(
                heap -> {
                  try (Arena arena = heap.openArena()) {
                    IntStream.range(0, 3).forEach(arena::allocate);
                  }
                }))
        .isEqualTo(3);
  }

  @Test
  void aLeakOnAFailurePathNamesTheAllocationThatFailed() {
    assertThatThrownBy(
            () ->
                AllocationFailures.failEachInTurn(
                    heap -> List.of(heap.malloc(1), heap.malloc(2)).forEach(heap::free)))
        .hasMessageStartingWith("with allocation 2 failing: heap 'test' leaks 1 bytes");
  }
}

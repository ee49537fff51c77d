package dev.heapsmith.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class StructTest {
  enum Side {
    BUY,
    SELL
  }

  record Point(byte tag, double x) {}

  record Order(
      boolean open,
      char code,
      short lot,
      Side side,
      Point at,
      @Capacity(6) String symbol,
      float price,
      int count,
      long id) {}

  private static final Struct<Order> STRUCT = Struct.of(Order.class);

  private static Order withSymbol(String symbol) {
    return new Order(
        true,
        'é',
        (short) -3,
        Side.SELL,
        new Point((byte) 7, 2.5),
        symbol,
        1.5f,
        9,
        Long.MIN_VALUE);
  }

  @Test
  void theLayoutIsThatOfC() {
    assertThat(
            Stream.of(Order.class.getRecordComponents())
                .map(
                    component ->
                        STRUCT
                            .layout()
                            .byteOffset(
                                MemoryLayout.PathElement.groupElement(component.getName()))))
        .containsExactly(0L, 2L, 4L, 8L, 16L, 32L, 40L, 44L, 48L);
    assertThat(STRUCT.byteSize()).isEqualTo(56);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "ABCDE", "né", "€x", "😀x"})
  void aValueIsReadBackFromAnyOffset(String symbol) {
    MemorySegment memory = MemorySegment.ofArray(new byte[100]).fill((byte) -1);
    STRUCT.place(memory, 3, withSymbol(symbol));
    assertThat(STRUCT.read(memory, 3)).isEqualTo(withSymbol(symbol));
    assertThat(memory.getString(3 + 32)).isEqualTo(symbol);
  }

  static Stream<Arguments> unfitValues() {
    return Stream.of(
        arguments(withSymbol("ABCDEF"), "Order.symbol"),
        arguments(withSymbol("né€"), "Order.symbol"),
        arguments(withSymbol("a\0b"), "Order.symbol"),
        arguments(withSymbol("\uD800"), "Order.symbol"),
        arguments(withSymbol(null), "Order.symbol"),
        arguments(
            new Order(true, 'a', (short) 1, null, new Point((byte) 0, 0), "", 0, 0, 0),
            "Order.side"),
        arguments(new Order(true, 'a', (short) 1, Side.BUY, null, "", 0, 0, 0), "Order.at"));
  }

  @ParameterizedTest
  @MethodSource("unfitValues")
  void anUnfitValueNamesItsComponentAndWritesNothing(Order value, String component) {
    byte[] bytes = new byte[56];
    assertThatThrownBy(() -> STRUCT.place(MemorySegment.ofArray(bytes), 0, value))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(component);
    assertThat(bytes).containsOnly(0);
  }

  @Test
  void aValueThatWouldPassTheSegmentsEndWritesNothing() {
    byte[] bytes = new byte[56];
    assertThatThrownBy(() -> STRUCT.place(MemorySegment.ofArray(bytes), 1, withSymbol("")))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThat(bytes).containsOnly(0);
  }

  record Boxed(Integer count) {}

  record Unbounded(String name) {}

  record Node(int value, Node next) {}

  @Test
  void anUnsupportedComponentIsNamed() {
    assertThatThrownBy(() -> Struct.of(Boxed.class)).hasMessageContaining("Boxed.count");
    assertThatThrownBy(() -> Struct.of(Unbounded.class))
        .hasMessageContainingAll("Unbounded.name", "@Capacity");
    assertThatThrownBy(() -> Struct.of(Node.class))
        .hasMessageContaining("Node.next contains itself");
  }
}

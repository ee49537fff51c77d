package dev.heapsmith.pool;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.attribute.InnerClassesAttribute;
import java.lang.classfile.attribute.RecordAttribute;
import java.lang.classfile.attribute.RecordComponentInfo;
import java.lang.constant.ConstantDescs;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.UUID;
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

  @SuppressWarnings("ArrayRecordComponent")
  record Shape(
      byte tag,
      UUID id,
      @Capacity(3) int[] sides,
      @Capacity(2) Point[] ends,
      @Capacity(2) boolean[] flags) {}

  @Test
  void arraysAndUuidsLieInPlaceAsInC() {
    Struct<Shape> struct = Struct.of(Shape.class);
    Point[] ends = {new Point((byte) 1, 2), new Point((byte) 3, 4)};
    Shape shape =
        new Shape(
            (byte) 9,
            UUID.fromString("01020304-0506-0708-090a-0b0c0d0e0f10"),
            new int[] {3, 4, 5},
            ends,
            new boolean[] {false, true});
    MemorySegment memory = MemorySegment.ofArray(new byte[100]);
    struct.place(memory, 0, shape);
    assertThat(struct.byteSize()).isEqualTo(72);
    assertThat(
            List.of(memory.get(JAVA_BYTE, 1), memory.get(JAVA_BYTE, 16), memory.get(JAVA_BYTE, 48)))
        .containsExactly((byte) 1, (byte) 16, (byte) 3);
    assertThat(struct.read(memory, 0)).usingRecursiveComparison().isEqualTo(shape);
    assertThatThrownBy(
            () ->
                struct.place(
                    memory, 0, new Shape((byte) 0, shape.id(), new int[2], ends, new boolean[2])))
        .hasMessageContaining("Shape.sides has 2");
    assertThatThrownBy(
            () ->
                struct.place(
                    memory,
                    0,
                    new Shape((byte) 0, shape.id(), new int[3], new Point[2], new boolean[2])))
        .hasMessageContaining("Shape.ends[] is null");
  }

  /** Kotlin's {@code @JvmRecord} is such a class. */
  @Test
  void aCapacityOnTheFieldAloneCounts() throws Exception {
    record Named(@Capacity(8) String name) {}
    ClassModel model;
    try (InputStream in =
        Named.class.getResourceAsStream("/" + Named.class.getName().replace('.', '/') + ".class")) {
      model = ClassFile.of().parse(in.readAllBytes());
    }
    byte[] bytes =
        ClassFile.of()
            .transformClass(
                model,
                (builder, element) -> {
                  if (element instanceof RecordAttribute) {
                    builder.with(
                        RecordAttribute.of(
                            RecordComponentInfo.of("name", ConstantDescs.CD_String)));
                  } else if (!(element instanceof InnerClassesAttribute)) {
                    builder.with(element);
                  }
                });
    Class<?> type =
        new ClassLoader(getClass().getClassLoader()) {
          Class<?> define() {
            return defineClass(null, bytes, 0, bytes.length);
          }
        }.define();
    assertThat(type.getRecordComponents()[0].getAnnotations()).isEmpty();
    assertThat(Struct.of(type.asSubclass(Record.class)).byteSize()).isEqualTo(8);
  }
}

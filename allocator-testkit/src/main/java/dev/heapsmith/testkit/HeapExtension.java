package dev.heapsmith.testkit;

import dev.heapsmith.Heap;
import dev.heapsmith.debug.DebugHeap;
import dev.heapsmith.handles.Handles;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives a test a debug heap of its own, as a {@link Heap}, {@link DebugHeap} or {@link Handles}
 * parameter, and fails that test if it leaks a block or a pin, or damages a block. Its
 * {@code @BeforeEach} and {@code @AfterEach} methods get the same heap. The heap is configured
 * under the name {@code test}.
 *
 * {@snippet :
 * @ExtendWith(HeapExtension.class)
 * class ParserTest {
 *   @Test
 *   void freesItsBuffers(Heap heap) {
 *     new Parser(heap).parse("...");
 *   }
 * }
 * }
 */
public final class HeapExtension implements ParameterResolver, AfterEachCallback {
  private static final ExtensionContext.Namespace NAMESPACE =
      ExtensionContext.Namespace.create(HeapExtension.class);

  /** For JUnit. */
  public HeapExtension() {}

  @Override
  public ExtensionContextScope getTestInstantiationExtensionContextScope(ExtensionContext root) {
    return ExtensionContextScope.TEST_METHOD;
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return (type == Heap.class || type == DebugHeap.class || type == Handles.class)
        && context.getTestMethod().isPresent();
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    if (parameter.getParameter().getType() == Handles.class) {
      return context
          .getStore(NAMESPACE)
          .getOrComputeIfAbsent(Handles.class, key -> DebugHeaps.openHandles(), Handles.class);
    }
    Heap heap =
        context
            .getStore(NAMESPACE)
            .getOrComputeIfAbsent(Heap.class, key -> DebugHeaps.open(), Heap.class);
    return parameter.getParameter().getType() == Heap.class ? heap : DebugHeap.of(heap);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Heap heap = context.getStore(NAMESPACE).remove(Heap.class, Heap.class);
    Handles handles = context.getStore(NAMESPACE).remove(Handles.class, Handles.class);
    try {
      if (heap != null) {
        DebugHeaps.closeClean(heap, "");
      }
    } finally {
      if (handles != null) {
        DebugHeaps.closeClean(handles);
      }
    }
  }
}

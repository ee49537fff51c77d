package dev.heapsmith;

import java.util.List;
import java.util.Optional;

/** Knows Heapsmith's own plug-ins by name, only to explain why one was not found. */
final class ShippedJars {
  private record Plugin(String name, String jar, String classFile) {
    boolean classIsPresent() {
      return Catalog.classLoaders().stream()
          .anyMatch(loader -> loader.getResource("dev/heapsmith/" + classFile + ".class") != null);
    }
  }

  private static final List<Plugin> PLUGINS =
      List.of(
          new Plugin("slab", "allocator-slab", "slab/SlabProvider"),
          new Plugin("tlsf", "allocator-tlsf", "tlsf/TlsfProvider"),
          new Plugin("freelist", "allocator-core", "freelist/FreeListProvider"),
          new Plugin("pool", "allocator-pool", "pool/PoolProvider"),
          new Plugin("debug", "allocator-debug", "debug/DebugProvider"),
          new Plugin("record", "allocator-debug", "debug/RecordDecorator"),
          new Plugin("jmx", "allocator-core", "core/front/JmxDecorator"));

  /** The candidates for the default, best first. */
  static final List<String> DEFAULTS = List.of("slab", "tlsf", "freelist");

  private ShippedJars() {}

  static boolean classIsPresent(String name) {
    return named(name).filter(Plugin::classIsPresent).isPresent();
  }

  /** Returns a sentence to append to an error about a name that was not found, or nothing. */
  static String hintFor(String name) {
    return named(name)
        .map(
            plugin ->
                plugin.classIsPresent()
                    ? (". The classes of %s are present, but META-INF/services does not list them, as in a jar"
                            + " shaded without merging service files: use Maven Shade's"
                            + " ServicesResourceTransformer or Gradle Shadow's mergeServiceFiles()")
                        .formatted(name)
                    : ". For %s, add dev.heapsmith:%s".formatted(name, plugin.jar()))
        .orElse("");
  }

  private static Optional<Plugin> named(String name) {
    return PLUGINS.stream().filter(plugin -> plugin.name().equals(name)).findFirst();
  }
}

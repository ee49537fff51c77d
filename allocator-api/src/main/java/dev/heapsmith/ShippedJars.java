package dev.heapsmith;

import java.util.List;
import java.util.Map;

/** Knows Heapsmith's own plug-ins by name, only to explain why one was not found. */
final class ShippedJars {
  private record Plugin(String jar, String classFile) {}

  private static final Map<String, Plugin> PLUGINS =
      Map.ofEntries(
          Map.entry("slab", new Plugin("allocator-slab", "slab/SlabProvider")),
          Map.entry("tlsf", new Plugin("allocator-tlsf", "tlsf/TlsfProvider")),
          Map.entry("freelist", new Plugin("allocator-core", "freelist/FreeListProvider")),
          Map.entry("pool", new Plugin("allocator-pool", "pool/PoolProvider")),
          Map.entry("debug", new Plugin("allocator-debug", "debug/DebugProvider")),
          Map.entry("record", new Plugin("allocator-debug", "debug/RecordDecorator")),
          Map.entry("file", new Plugin("allocator-cache", "cache/CacheKeys")),
          Map.entry("jmx", new Plugin("allocator-core", "core/front/JmxDecorator")));

  /** The candidates for the default, best first. */
  static final List<String> DEFAULTS = List.of("slab", "tlsf", "freelist");

  private ShippedJars() {}

  static boolean classIsPresent(String name) {
    Plugin plugin = PLUGINS.get(name);
    return plugin != null
        && Catalog.classLoaders().stream()
            .anyMatch(
                loader ->
                    loader.getResource("dev/heapsmith/" + plugin.classFile + ".class") != null);
  }

  /** Returns a sentence to append to an error about a name that was not found, or nothing. */
  static String hintFor(String name) {
    if (classIsPresent(name)) {
      return ". The classes of "
          + name
          + " are present, but META-INF/services does not list them, as in a jar"
          + " shaded without merging service files: use Maven Shade's"
          + " ServicesResourceTransformer or Gradle Shadow's mergeServiceFiles()";
    }
    Plugin plugin = PLUGINS.get(name);
    return plugin == null ? "" : ". For %s, add dev.heapsmith:%s".formatted(name, plugin.jar());
  }
}

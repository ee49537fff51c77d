package dev.heapsmith;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.HeapProvider;
import dev.heapsmith.spi.Option;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The providers and decorators that the calling thread can see. It is never cached, so it keeps no
 * class loader alive.
 */
final class Catalog {
  private static final Logger log = LoggerFactory.getLogger(Heaps.class);
  // A ServiceLoader that cannot read its index fails the same way at every step.
  private static final int MAX_ERRORS = 64;

  private final List<Throwable> broken = new ArrayList<>();
  private final Map<String, HeapProvider> providers = load(HeapProvider.class, HeapProvider::name);
  private final int brokenProviders = broken.size();
  private final Map<String, HeapDecorator> decorators =
      load(HeapDecorator.class, HeapDecorator::name);

  private Catalog() {}

  static Catalog discover() {
    return new Catalog();
  }

  /** Returns the API's class loader, and then the context's if that is another. */
  static List<ClassLoader> classLoaders() {
    return Stream.of(Catalog.class.getClassLoader(), Thread.currentThread().getContextClassLoader())
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }

  List<HeapProvider> providers() {
    return providers.values().stream()
        .sorted(Comparator.comparingInt(HeapProvider::priority).reversed())
        .toList();
  }

  /** Returns the decorators, innermost first. */
  List<HeapDecorator> decorators() {
    return decorators.values().stream()
        .sorted(Comparator.comparingInt(HeapDecorator::order))
        .toList();
  }

  /** Returns every key that some heap takes. Of two strategies that share one, the first counts. */
  Schema schemaOfAll() {
    List<Option<?>> options = new ArrayList<>();
    providers.values().forEach(provider -> options.addAll(0, provider.options()));
    return new Schema(options, decorators());
  }

  /** Chooses the strategy, and checks every key against it. */
  HeapConfig resolve(HeapConfig config) {
    HeapConfig.Builder chosen = config.toBuilder();
    String type = config.type();
    if (providers.containsKey(type) && decorators.containsKey(type)) {
      chosen.option(type, true);
      type = HeapConfig.DEFAULT_TYPE;
    }
    HeapProvider provider =
        type.equals(HeapConfig.DEFAULT_TYPE) ? defaultProvider() : providerOf(config);
    Schema schema = new Schema(provider.options(), decorators());
    HeapConfig resolved = chosen.type(provider.name()).build().boundTo(schema);
    String advice = "no strategy takes it; this heap takes " + String.join(", ", schema.keys());
    for (Map.Entry<String, Setting> entry : config.settings().entrySet()) {
      if (entry.getValue().inherited() && !schema.has(entry.getKey())) {
        schemaOfAll().check(entry.getKey(), entry.getValue(), advice);
      }
    }
    schema.check(resolved);
    return resolved;
  }

  Heap create(HeapConfig config) {
    HeapConfig resolved = resolve(config);
    Schema schema = new Schema(List.of(), decorators());
    Function<HeapConfig, Heap> factory = providerOf(resolved)::create;
    for (HeapDecorator decorator : decorators()) {
      if (schema.isSet(decorator.name(), resolved)) {
        Function<HeapConfig, Heap> inner = factory;
        factory = outer -> decorator.decorate(outer, inner);
      }
    }
    Heap heap = factory.apply(resolved);
    if (log.isInfoEnabled()) {
      log.info(
          "Heap '{}' has type={} ({}) and max-size={} ({})",
          config.name(),
          resolved.type(),
          originOf(CommonKeys.TYPE, config),
          config.option(CommonKeys.MAX_SIZE.key()).orElse("none"),
          originOf(CommonKeys.MAX_SIZE, config));
    }
    return heap;
  }

  private static String originOf(Option<?> option, HeapConfig config) {
    Setting setting = config.settings().get(option.key());
    return setting == null ? "by default" : setting.origin();
  }

  private HeapProvider providerOf(HeapConfig config) {
    HeapProvider provider = providers.get(config.type());
    if (provider == null) {
      throw failure(
          "unknown type '%s' (%s): %s%s"
              .formatted(
                  config.type(),
                  requireNonNull(config.settings().get(CommonKeys.TYPE.key())).origin(),
                  found(),
                  ShippedJars.hintFor(config.type())));
    }
    return provider;
  }

  private HeapProvider defaultProvider() {
    if (brokenProviders > 0) {
      throw failure(
          "cannot choose a default type while a provider is broken; name one: " + found());
    }
    for (String name : ShippedJars.DEFAULTS) {
      if (providers.containsKey(name)) {
        break;
      } else if (ShippedJars.classIsPresent(name)) {
        throw failure("cannot choose a default type: " + found() + ShippedJars.hintFor(name));
      }
    }
    return providers().stream()
        .filter(provider -> provider.priority() > 0)
        .findFirst()
        .orElseThrow(() -> failure("no default type: " + found() + ShippedJars.hintFor("slab")));
  }

  private String found() {
    return providers.isEmpty()
        ? "found no strategy"
        : "found " + String.join(", ", providers.keySet());
  }

  private HeapConfigException failure(String message) {
    return broken.isEmpty()
        ? new HeapConfigException(message)
        : new HeapConfigException(message + ". Broken: " + broken, broken.getFirst());
  }

  private <S> Map<String, S> load(Class<S> service, Function<S, String> nameOf) {
    Map<String, S> found = new TreeMap<>();
    for (ClassLoader loader : classLoaders()) {
      Iterator<S> services = ServiceLoader.load(service, loader).iterator();
      for (int errors = 0; errors < MAX_ERRORS; ) {
        try {
          if (!services.hasNext()) {
            break;
          }
          S next = services.next();
          register(found, nameOf.apply(next).toLowerCase(Locale.ROOT), next);
        } catch (HeapConfigException e) {
          throw e;
        } catch (ServiceConfigurationError | LinkageError | RuntimeException e) {
          errors++;
          broken.add(e);
          log.warn("A {} is broken, and left out", service.getSimpleName(), e);
        }
      }
    }
    return found;
  }

  private static <S> void register(Map<String, S> found, String name, S service) {
    S rival = found.putIfAbsent(name, service);
    if (rival != null && rival.getClass() != service.getClass()) {
      throw new HeapConfigException(
          "two providers are named '%s': %s and %s; remove one's jar"
              .formatted(name, rival.getClass().getName(), service.getClass().getName()));
    }
  }
}

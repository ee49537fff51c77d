package dev.heapsmith.spring;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.cache.annotation.AnnotationCacheOperationSource;
import org.springframework.cache.interceptor.CacheEvictOperation;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationSource;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;

/** Finds the types that the beans' cached methods declare, which Spring does not tell a cache. */
final class CachedMethods implements BeanPostProcessor {
  /** A method that stores values of a type. */
  record Declaration(String method, Type type, CacheOperation operation) {
    boolean mayUse(String cache) {
      return operation.getCacheNames().contains(cache)
          || operation.getCacheNames().isEmpty()
          || !operation.getCacheResolver().isEmpty();
    }
  }

  private final CacheOperationSource annotations = new AnnotationCacheOperationSource(false);
  private final Map<Class<?>, Boolean> usesCaches = new ConcurrentHashMap<>();
  private final List<Declaration> declarations = new CopyOnWriteArrayList<>();
  private final ConfigurableBeanFactory beans;

  CachedMethods(ConfigurableBeanFactory beans) {
    this.beans = beans;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    boolean found = usesCaches.computeIfAbsent(AopProxyUtils.ultimateTargetClass(bean), this::scan);
    if (Proxy.isProxyClass(bean.getClass())) {
      // A repository's annotations are on an interface that its target does not implement.
      found |= usesCaches.computeIfAbsent(bean.getClass(), this::scan);
    }
    if (found) {
      // The cache then closes after the bean, whose last evictions must still reach the file.
      beans.registerDependentBean(HeapsmithCacheAutoConfiguration.MANAGER, name);
    }
    return bean;
  }

  private boolean scan(Class<?> owner) {
    if (!annotations.isCandidateClass(owner)) {
      return false;
    }
    MethodIntrospector.MetadataLookup<Collection<CacheOperation>> lookup =
        method -> annotations.getCacheOperations(method, owner);
    Map<Method, Collection<CacheOperation>> found = MethodIntrospector.selectMethods(owner, lookup);
    found.forEach(
        (method, operations) ->
            operations.stream()
                .filter(operation -> !(operation instanceof CacheEvictOperation))
                .map(
                    operation ->
                        new Declaration(method.getName(), storedType(method, owner), operation))
                .forEach(declarations::add));
    return !found.isEmpty();
  }

  /** Spring stores what is inside an {@code Optional}, a future or a publisher. */
  private static Type storedType(Method method, Class<?> owner) {
    Type declared = GenericTypeResolver.resolveType(method.getGenericReturnType(), owner);
    ResolvableType content = ResolvableType.forType(declared).getGeneric();
    Class<?> raw = method.getReturnType();
    ReactiveAdapter publisher = ReactiveAdapterRegistry.getSharedInstance().getAdapter(raw);
    if (publisher != null && publisher.isMultiValue()) {
      return ResolvableType.forClassWithGenerics(List.class, content).getType();
    }
    boolean isWrapped =
        publisher != null || raw == Optional.class || raw == CompletableFuture.class;
    return isWrapped ? content.getType() : declared;
  }

  /** Returns a number that grows when a bean, perhaps a lazy one, brings more methods. */
  int count() {
    return declarations.size();
  }

  /** Returns the methods of a cache; or all, if none names it, as a resolver may lead any there. */
  List<Declaration> of(String cache) {
    boolean isNamed =
        declarations.stream().anyMatch(it -> it.operation.getCacheNames().contains(cache));
    return declarations.stream().filter(it -> !isNamed || it.mayUse(cache)).toList();
  }
}

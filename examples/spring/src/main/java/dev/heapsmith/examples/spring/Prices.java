package dev.heapsmith.examples.spring;

import java.time.Instant;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** Quotes prices. Each quote is new, so an answer that repeats has come from the cache. */
@RestController
class Prices {
  record Quote(String product, int cents, Instant quotedAt) {}

  @GetMapping("/prices/{product}")
  @Cacheable("prices")
  public Quote quote(@PathVariable("product") String product) {
    return new Quote(product, ThreadLocalRandom.current().nextInt(100, 1000), Instant.now());
  }

  @DeleteMapping("/prices/{product}")
  @CacheEvict("prices")
  public void withdraw(@PathVariable("product") String product) {}
}

package dev.heapsmith.examples.spring;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.EnableCaching;

/** Starts the service. Its cache is set up in {@code application.properties}. */
@SpringBootApplication
@EnableCaching
public class PriceService {
  PriceService() {}

  public static void main(String[] args) {
    SpringApplication.run(PriceService.class, args);
  }
}

package dev.heapsmith.examples.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.client.RestClient;

class PriceServiceTest {
  @TempDir Path folder;

  private ConfigurableApplicationContext start() {
    return SpringApplication.run(
        PriceService.class,
        "--server.port=0",
        "--spring.main.banner-mode=off",
        "--heapsmith.spring.file=" + folder.resolve("prices.cache"));
  }

  private static RestClient clientOf(ConfigurableApplicationContext service) {
    return RestClient.create(
        "http://127.0.0.1:" + service.getEnvironment().getProperty("local.server.port"));
  }

  private static String get(RestClient client, String path) {
    return client.get().uri(path).retrieve().body(String.class);
  }

  @Test
  void itStartsWarmAndActuatorShowsIt() {
    String tea;
    String jam;
    try (ConfigurableApplicationContext service = start()) {
      RestClient client = clientOf(service);
      tea = get(client, "/prices/tea");
      jam = get(client, "/prices/jam");
      client.delete().uri("/prices/jam").retrieve().toBodilessEntity();
    }
    try (ConfigurableApplicationContext service = start()) {
      RestClient client = clientOf(service);
      assertThat(get(client, "/prices/tea")).contains("quotedAt").isEqualTo(tea);
      assertThat(get(client, "/prices/jam")).isNotEqualTo(jam);
      assertThat(get(client, "/actuator/caches")).contains("\"prices\"");
      for (String meter :
          List.of(
              "cache.gets?tag=cache:prices&tag=result:hit",
              "cache.gets?tag=result:miss",
              "cache.puts")) {
        assertThat(get(client, "/actuator/metrics/" + meter)).contains("\"value\":1.0");
      }
      assertThat(get(client, "/actuator/metrics/heapsmith.cache.entries"))
          .contains("\"value\":2.0");
    }
  }
}

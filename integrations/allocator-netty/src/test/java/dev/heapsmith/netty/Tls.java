package dev.heapsmith.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;

/** Both ends of TLS, with a certificate that is made for this run. */
record Tls(SslContext server, SslContext client) {
  static final Tls CONTEXTS = create();

  private static Tls create() {
    try {
      KeyStore store = newKeyStore("secret");
      PrivateKey key = (PrivateKey) store.getKey("test", "secret".toCharArray());
      X509Certificate certificate = (X509Certificate) store.getCertificate("test");
      return new Tls(
          SslContextBuilder.forServer(key, certificate).build(),
          SslContextBuilder.forClient()
              .trustManager(certificate)
              .endpointIdentificationAlgorithm(null)
              .build());
    } catch (IOException | GeneralSecurityException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private static KeyStore newKeyStore(String password)
      throws IOException, GeneralSecurityException, InterruptedException {
    Path file = Files.createTempDirectory("tls").resolve("keys.p12");
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
    command.addAll(List.of("-genkeypair", "-keyalg", "EC", "-alias", "test", "-dname", "CN=test"));
    command.addAll(List.of("-storepass", password, "-keystore", file.toString()));
    try {
      Process keytool = new ProcessBuilder(command).redirectErrorStream(true).start();
      List<String> output = keytool.inputReader().lines().toList();
      assertThat(keytool.waitFor()).as("%s", output).isZero();
      return KeyStore.getInstance(file.toFile(), password.toCharArray());
    } finally {
      Files.deleteIfExists(file);
      Files.delete(file.getParent());
    }
  }
}

package dev.heapsmith.tlsf;

import dev.heapsmith.testkit.HeapContract;

class TlsfContractTest extends HeapContract {
  TlsfContractTest() {
    super("tlsf");
  }
}

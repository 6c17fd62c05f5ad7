import java.util.Base64;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.crypto.keytools.KmsClient;

/** A key service that hides nothing, so that the judges can open encrypted files too. */
public final class DummyKms implements KmsClient {
  @Override
  public void initialize(Configuration configuration, String id, String url, String token) {}

  @Override
  public String wrapKey(byte[] key, String master) {
    return Base64.getEncoder().encodeToString(key);
  }

  @Override
  public byte[] unwrapKey(String wrapped, String master) {
    return Base64.getDecoder().decode(wrapped);
  }
}

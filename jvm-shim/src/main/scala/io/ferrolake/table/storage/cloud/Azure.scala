package io.ferrolake.table.storage.cloud

import java.io.IOException
import java.net.URI

import io.ferrolake.bridge.Condition
import io.ferrolake.bridge.wire.{Backoff, Bucket, Credentials, Patience, Service}
import io.ferrolake.table.storage.Reflect
import io.ferrolake.table.storage.Reflect.call
import org.apache.hadoop.conf.Configuration

/** Reads the settings of Hadoop's ABFS. Rust uses the account's Blob endpoint. */
private final class Azure(uri: URI, container: String, host: String, settings: CloudSettings) {
  private val account = host.takeWhile(_ != '.')

  /** It knows which of the container's, the account's and the common settings counts, and where secrets are kept. */
  private lazy val abfs: AnyRef = {
    val widest = named("AbfsConfiguration").getConstructors.maxBy(_.getParameterCount)
    val service = widest.getParameterTypes.filter(_.isEnum).map(kind => call[AnyRef](kind, "valueOf", "DFS"))
    val all = Seq[AnyRef](settings.hadoop, host, container) ++ service
    Reflect.unwrapping(widest.newInstance(all.take(widest.getParameterCount): _*).asInstanceOf[AnyRef])
  }

  private def named(name: String) = settings.hadoop.getClassByName(Azure.Package + name)
  private def key(name: String) = settings.firstSet(s"fs.azure.$name.$host", s"fs.azure.$name")
  private def secret(name: String) =
    Option(call[String](abfs, "getPasswordString", s"fs.azure.$name")).map(_.trim)
  private def way = call[Enum[_]](abfs, "getAuthType", host).name

  def connect: Connection.Choice = for {
    _ <- settings.isServedBy(uri.getScheme,
      Seq("AzureBlobFileSystem", "SecureAzureBlobFileSystem").map(name => Some(Azure.Package + name)): _*)
    _ <- settings.allKnown("fs.azure.",
      for (name <- Azure.Known; scope <- Seq("", s".$host", s".$container.$host"))
        yield name + scope,
      key => key.matches(""".*\.(dfs|blob)\..*\.(net|com|cn|de)""") && !key.endsWith(s".$host"))
    // The Blob endpoint gives new files the account's default rights.
    _ <- settings.allKnown("fs.permissions.", Nil, settings.text(_).contains("022"))
    credentials <- provider
    network <- JvmNetwork.to(url)
  } yield {
    val encryptionKey = secret("encryption.encoded.client-provided-key").filter(_ => isSecure)
    val isGuess = host.contains(".dfs.") && settings.text(key("abfs.endpoint")).isEmpty
    new Connection(Bucket(container, Service.Azure(url, account, encryptionKey, isGuess), network, patience),
      credentials)
  }

  private def isSecure =
    uri.getScheme == "abfss" || way == "OAuth" || settings.hadoop.getBoolean(key("always.use.https"), true)

  private def url = (if (isSecure) "https://" else "http://") +
    settings
      .text(key("abfs.endpoint"))
      .filter(_.contains(':'))
      .fold(host.replace(".dfs.", ".blob."))(at => s"$at/$account")

  private def provider: Either[String, () => Credentials] = way match {
    case "SharedKey" =>
      val key =
        try Credentials.SharedKey(call[String](abfs, "getStorageAccountKey"))
        catch {
          // Hadoop's message quotes a malformed key.
          case error: IOException =>
            throw Condition.Storage(
              s"The setting fs.azure.account.key.$host, or its provider, gives no key or one that " +
                s"is not plain Base64 (${error.getClass.getSimpleName}).")
        }
      Right(() => key)
    case "SAS" =>
      secret("sas.fixed.token")
        .map(token => () => Credentials.SharedAccess(token))
        .toRight(key("account.auth.type"))
    case "OAuth" | "Custom" =>
      call[AnyRef](named("oauth2.AzureADAuthenticator"), "init", abfs)
      val tokens = call[AnyRef](abfs, "getTokenProvider")
      call[AnyRef](named("extensions.ExtensionHelper"), "bind", tokens, uri,
        call[Configuration](abfs, "getRawConfiguration"))
      Right(() => Credentials.Bearer(call[String](call[AnyRef](tokens, "getToken"), "getAccessToken")))
    case _ => Left(key("account.auth.type"))
  }

  private def patience = {
    val backoff = Backoff(settings.count(key("io.retry.max.retries"), 30),
      settings.millis(key("io.retry.backoff.interval"), 500),
      settings.millis(key("io.retry.max.backoff.interval"), 25000))
    Patience(backoff, backoff, settings.timeout(key("http.connection.timeout"), 2000),
      settings.timeout(key("http.read.timeout"), 30000), uploadMillis = 900000)
  }
}

private object Azure {
  private val Package = "org.apache.hadoop.fs.azurebfs."

  private val Known = CloudSettings.names("""
    account.auth.type account.key account.keyprovider shellkeyprovider.script account.oauth. account.oauth2. oauth.
    custom.token. sas.fixed.token abfs.endpoint always.use.https encryption.encoded. io. http.
    account.hns.enabled account.throttling. account.expect. analysis. apache. blob. block. buffer.dir buffered.
    client.correlationid cluster. concurrentRequestCount. data.blocks. disable.outputstream. enable.abfslistiterator
    enable.autothrottling enable.check.access enable.conditional. enable.flush enable.readahead enable.rename.
    fns. footer. identity. ingress. list. metric. networking. read. readahead. readaheadqueue.
    skipUserGroupMetadataDuringInitialization ssl.channel.mode static.retry. tracingheader. use.upn user.agent. write.
  """)

  def connect(uri: URI, settings: CloudSettings): Connection.Choice = uri.getAuthority.split('@') match {
    case Array(container, host) => new Azure(uri, container, host, settings).connect
    case _ => Left("a path that names no container")
  }
}

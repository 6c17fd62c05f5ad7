package io.ferrolake.table.storage.cloud

import java.net.URI

import io.ferrolake.bridge.wire.{Backoff, Bucket, Credentials, Patience, S3Encryption, Service}
import io.ferrolake.compat.Collector
import io.ferrolake.table.storage.{Reflect, UserLogStore}
import io.ferrolake.table.storage.Reflect.call
import org.apache.hadoop.fs.FileSystem

/** Reads the settings of Hadoop's S3A. */
private final class S3(uri: URI, settings: CloudSettings) {
  private val bucket = uri.getAuthority

  private def key(name: String) = settings.firstSet(s"fs.s3a.bucket.$bucket.$name", s"fs.s3a.$name")
  private def text(name: String) = settings.text(key(name))
  private def flag(name: String, default: Boolean) = settings.hadoop.getBoolean(key(name), default)

  /** Starting S3A takes a second and its jars, and keys in the settings need neither. */
  private val plainKeys = {
    val provider =
      text("aws.credentials.provider").filter(_ => settings.chosen.contains(key("aws.credentials.provider")))
    val token = provider.map(_.split(',').head.trim.stripPrefix(S3.Package)) match {
      case None => Some(text("session.token"))
      case Some("TemporaryAWSCredentialsProvider") => text("session.token").map(Some(_))
      case Some("SimpleAWSCredentialsProvider") => Some(None)
      case _ => None
    }
    val hasMore = settings.chosen.keys.exists(key =>
      key.endsWith("security.credential.provider.path") || key.startsWith("fs.s3a.") && key.contains(
        "encryption"))
    for (id <- text("access.key"); secret <- text("secret.key"); token <- token if !hasMore)
      yield Credentials.AwsKeys(id, secret, token)
  }

  /** Not the one in Hadoop's cache, which may have other settings. */
  private lazy val system = FileSystem.newInstance(uri, settings.hadoop)
  private def utilities = settings.hadoop.getClassByName(S3.Package + "S3AUtils")

  private def secret(name: String) =
    if (plainKeys.nonEmpty) text(name)
    else
      Option(call[String](utilities, "lookupPassword", bucket, system.getConf, s"fs.s3a.$name")).filter(
        _.nonEmpty)

  def connect: Connection.Choice = for {
    _ <- settings.isServedBy(uri.getScheme, Some(S3.Package + "S3AFileSystem"))
    _ <- Either.cond(!bucket.endsWith("--x-s3"), (), "a directory bucket, which lists in no order")
    _ <- settings.allKnown("fs.s3a.", S3.Known :+ "bucket.")
    _ <- settings.allKnown(s"fs.s3a.bucket.$bucket.", S3.Known)
    _ <- Either.cond(url.nonEmpty || !region.startsWith("cn-"), (), "fs.s3a.endpoint, which is not set")
    network <- JvmNetwork.to(url.getOrElse(s"https://$bucket.s3.$region.amazonaws.com"), proxy)
    encrypted <- encryption
  } yield {
    val service = Service.S3(url, region, isPathStyle, encrypted, flag("requester.pays.enabled", false),
      flag("multiobjectdelete.enable", true), UserLogStore.hasOneDriver(settings.chosen, uri.getScheme))
    val described = Bucket(bucket, service, network, patience)
    plainKeys.fold(S3.through(system, described))(keys => new Connection(described, () => keys))
  }

  private def isPathStyle = flag("path.style.access", false) || bucket.exists("._".contains(_))

  /** Amazon's central one leads to the bucket's region. */
  private def endpoint = text("endpoint").filterNot(_.matches("(https?://)?s3.amazonaws.com/?"))

  private def url = endpoint.map { endpoint =>
    val whole =
      if (endpoint.contains("://")) endpoint
      else s"${if (flag("connection.ssl.enabled", true)) "https" else "http"}://$endpoint"
    val isAddress = whole.matches("""\w+://([\d.]+|\[.*\])([:/].*)?""")
    if (isPathStyle || isAddress) s"${whole.stripSuffix("/")}/$bucket"
    else whole.stripSuffix("/").replace("://", s"://$bucket.")
  }

  /** If it is wrong, the store names the right one. */
  private def region = text("endpoint.region")
    .orElse(endpoint.flatMap(S3.RegionOfHost.findFirstMatchIn).map(_.group(1)))
    .getOrElse("us-east-2")

  private def proxy = text("proxy.host").map { host =>
    JvmNetwork.proxyUrl(if (flag("proxy.ssl.enabled", false)) "https" else "http",
      host + text("proxy.port").filterNot(_.startsWith("-")).fold("")(":" + _), secret("proxy.username"),
      secret("proxy.password"))
  }

  private def encryption: Either[String, Option[S3Encryption]] = if (plainKeys.nonEmpty) Right(None)
  else {
    val secrets = call[AnyRef](utilities, "buildEncryptionSecrets", bucket, system.getConf)
    val key = Option(call[String](secrets, "getEncryptionKey")).filter(_.nonEmpty)
    (call[Enum[_]](secrets, "getEncryptionMethod").name, key) match {
      case ("NONE", _) => Right(None)
      case ("SSE_S3", _) => Right(Some(S3Encryption.Managed))
      case (kind @ ("SSE_KMS" | "DSSE_KMS"), id) => Right(Some(S3Encryption.Kms(id, kind == "DSSE_KMS")))
      case ("SSE_C", Some(key)) => Right(Some(S3Encryption.Customer(key)))
      case _ =>
        system.close()
        Left("fs.s3a.encryption.algorithm")
    }
  }

  private def patience = {
    def backoff(prefix: String, retries: Int, millis: Long) =
      Backoff(settings.count(key(s"$prefix.limit"), retries) + settings.count(key("attempts.maximum"), 5),
        settings.millis(key(s"$prefix.interval"), millis), longestMillis = 15000)
    val silence = settings.timeout(key("connection.timeout"), 200000)
    Patience(backoff("retry", 7, 500), backoff("retry.throttle", 20, 100),
      settings.timeout(key("connection.establish.timeout"), 30000),
      settings.timeout(key("connection.request.timeout"), 60000).min(silence),
      settings.timeout(key("connection.part.upload.timeout"), 900000))
  }
}

private object S3 {
  private val Package = "org.apache.hadoop.fs.s3a."
  private val RegionOfHost = """[./-]([a-z]{2}(?:-gov)?-[a-z]+-\d+)\.(?:vpce\.)?amazonaws\.""".r

  private val Known = CloudSettings.names("""
    access.key secret.key session.token aws.credentials.provider aws.credentials.provider.mapping
    assumed.role. security.credential.provider.path
    endpoint endpoint.region path.style.access connection. attempts.maximum retry. requester.pays.enabled
    proxy.host proxy.port proxy.username proxy.password proxy.ssl.enabled multiobjectdelete. encryption.algorithm
    encryption.key server-side-encryption-algorithm server-side-encryption.key impl impl.disable.cache
    analytics. block.size bucket.probe buffer.dir bulk.delete. change.detection. classloader. committer.
    create.performance directory. downgrade.syncable. etag.checksum. executor.capacity experimental. fast.
    input. list.version max.total.tasks multipart.purge multipart.purge.age multipart.size multipart.threshold
    paging.maximum performance.flags prefetch. readahead.range
    s3guard. select. socket. ssl.channel.mode threads. user.agent.prefix vectored.
  """)

  def connect(uri: URI, settings: CloudSettings): Connection.Choice = new S3(uri, settings).connect

  /** With the providers that S3A has made of the settings. Hadoop 3.3 has those of the older SDK. */
  private def through(system: FileSystem, bucket: Bucket): Connection = {
    val providers = call[AutoCloseable](system, "shareCredentials", "Ferrolake")
    val isOld = !Reflect.has(providers.getClass, "resolveCredentials")
    def credentials() = {
      val found = call[AnyRef](providers, if (isOld) "getCredentials" else "resolveCredentials")
      def part(old: String, current: String) = Some(if (isOld) old else current)
        .filter(Reflect.has(found.getClass, _))
        .flatMap(method => Option(call[String](found, method)))
      val keys =
        for (id <- part("getAWSAccessKeyId", "accessKeyId");
          secret <- part("getAWSSecretKey", "secretAccessKey"))
          yield Credentials.AwsKeys(id, secret, part("getSessionToken", "sessionToken").filter(_.nonEmpty))
      keys.getOrElse[Credentials](Credentials.Anonymous)
    }
    val connection = new Connection(bucket, () => credentials())
    Collector.whenGone(connection,
      { () =>
        providers.close()
        system.close()
      })
    connection
  }
}

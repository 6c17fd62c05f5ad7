package io.ferrolake.table.storage.cloud

import java.net.{InetSocketAddress, Proxy, ProxySelector, URI, URLEncoder}
import java.security.KeyStore
import java.util.Base64
import javax.net.ssl.{TrustManagerFactory, X509TrustManager}

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.wire.Network

/** The proxy and the certificates that a client in this JVM would use. */
private[cloud] object JvmNetwork {

  /** @param proxy comes before the JVM's */
  def to(url: String, proxy: Option[String] = None): Either[String, Network] = {
    val uri = new URI(url)
    val selected = Option(ProxySelector.getDefault).flatMap(_.select(uri).asScala.headOption)
    def property(name: String) = sys.props.get(s"${uri.getScheme}.$name")
    if (sys.props.contains("javax.net.ssl.keyStore")) Left("javax.net.ssl.keyStore")
    else if (selected.exists(_.`type` == Proxy.Type.SOCKS)) Left("the JVM's SOCKS proxy")
    else {
      val ofJvm = selected.map(_.address).collect { case at: InetSocketAddress =>
        proxyUrl("http", s"${at.getHostString}:${at.getPort}", property("proxyUser"),
          property("proxyPassword"))
      }
      val isSecure = (url +: proxy.toSeq).exists(_.startsWith("https:"))
      Right(Network(proxy.orElse(ofJvm), if (isSecure) trusted() else "",
        trustsSystem = !sys.props.contains("javax.net.ssl.trustStore")))
    }
  }

  def proxyUrl(scheme: String, address: String, user: Option[String], password: Option[String]): String = {
    def escaped(text: String) = URLEncoder.encode(text, "UTF-8").replace("+", "%20")
    s"$scheme://${user.fold("")(name => s"${escaped(name)}:${escaped(password.getOrElse(""))}@")}$address"
  }

  private def trusted(): String = {
    val factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm)
    factory.init(null: KeyStore)
    val certificates = factory.getTrustManagers.collect { case it: X509TrustManager => it.getAcceptedIssuers }
    certificates.flatten
      .map(it => Base64.getMimeEncoder.encodeToString(it.getEncoded))
      .map(text => s"-----BEGIN CERTIFICATE-----\n$text\n-----END CERTIFICATE-----\n")
      .mkString
  }
}

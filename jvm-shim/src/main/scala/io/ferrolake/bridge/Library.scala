package io.ferrolake.bridge

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Paths, StandardCopyOption}
import java.util.Locale

import scala.util.Using

/** The Rust library inside the jar. */
object Library {
  private val DirectoryProperty = "ferrolake.native.directory"

  lazy val version: String =
    Using.resource(getClass.getResourceAsStream("/io/ferrolake/version.txt"))(in =>
      new String(in.readAllBytes(), UTF_8))

  /** A failure is not kept, so every use reports its cause. */
  private lazy val loaded: Unit = {
    val os = sys.props("os.name").toLowerCase(Locale.ROOT).replace("mac os x", "macos")
    val platform = os + "-" + sys.props("os.arch").replace("amd64", "x86_64").replace("arm64", "aarch64")
    val name = System.mapLibraryName("ferrolake")
    val resource = Option(getClass.getResource(s"/io/ferrolake/native/$platform/$name"))
      .getOrElse(throw Errors.unsupported(s"The platform $platform, for which this jar has no library,"))
    val directory = sys.props.getOrElse(DirectoryProperty, sys.props("java.io.tmpdir"))
    try {
      // A name of its own, because one file can be loaded by only one class loader.
      val file = Files.createTempFile(Paths.get(directory), "", name).toAbsolutePath
      try {
        Using.resource(resource.openStream())(Files.copy(_, file, StandardCopyOption.REPLACE_EXISTING))
        System.load(file.toString)
      } finally Files.delete(file)
    } catch {
      case error @ (_: java.io.IOException | _: UnsatisfiedLinkError) =>
        throw new IllegalStateException(
          s"Ferrolake cannot load its library from $directory. Set the system " +
            s"property $DirectoryProperty to a directory that is writable and allows execution.", error)
    }
  }

  def load(): Unit = loaded
}

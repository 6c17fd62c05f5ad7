package io.ferrolake.tests

import java.lang.reflect.{Method, Modifier}
import java.util.zip.ZipFile

import scala.jdk.CollectionConverters._
import scala.reflect.runtime.universe
import scala.util.{Try, Using}

/** Programs compiled against delta-spark link. */
class PublicApiSuite extends munit.FunSuite {
  private val classNames = Peer.jars
    .flatMap(jar => Using.resource(new ZipFile(jar))(_.stream.iterator.asScala.map(_.getName).toList))
    .collect {
      case name if name.matches("io/delta/(tables|exceptions|implicits)/[A-Za-z$]+\\.class") =>
        name.stripSuffix(".class").replace('/', '.')
    }

  private def signature(method: Method) =
    s"${if (Modifier.isStatic(method.getModifiers)) "static " else ""}${method.getReturnType.getName} ${method.getName}(${method.getParameterTypes.map(_.getName).mkString(", ")})"

  private def publicSignatures(loader: ClassLoader, name: String, withInherited: Boolean): Set[String] = {
    val found = Class.forName(name, false, loader)
    // The companions of value classes exist only in the JVM.
    if (name.startsWith("io.delta.implicits")) found.getMethods.map(signature).toSet
    else publicToScala(found, withInherited)
  }

  /** The JVM also shows as public what Scala keeps to a package or mixes in. */
  private def publicToScala(found: Class[_], withInherited: Boolean): Set[String] = {
    val symbol = universe.runtimeMirror(found.getClassLoader).classSymbol(found)
    val members = Seq(symbol, symbol.companion)
      .flatMap(owner => if (withInherited) owner.info.members else owner.info.decls)
      .filter(_.isPublic)
    val names = members.map(_.name.encodedName.toString).toSet
    val methods = found.getMethods.filter(method => names(method.getName)).map(signature)
    val constructors = symbol.info.decls
      .filter(member => member.isConstructor && member.isPublic && !symbol.isModuleClass)
      // One takes delta-spark's own plan nodes.
      .filterNot(_.info.toString.contains("catalyst"))
      .map(_.info.erasure.paramLists.flatten.map(_.info.typeSymbol.fullName).mkString("new (", ", ", ")"))
    val parents = Iterator
      .iterate[Class[_]](found)(_.getSuperclass)
      .takeWhile(_ != null)
      .map(parent => s"is ${parent.getName}")
    (methods ++ constructors ++ parents).toSet
  }

  test("every public class, constructor and method of delta-spark's API is here") {
    val wanted = classNames.map(name => name -> publicSignatures(Peer.loader, name, withInherited = false))
    assert(wanted.map(_._2.size).sum > 200, "the peer's jars were not read")
    val missing = for {
      (name, theirs) <- wanted
      ours = Try(publicSignatures(getClass.getClassLoader, name, withInherited = true)).getOrElse(
        Set.empty[String])
      // A companion that has nothing public is never linked to.
      if theirs.exists(!_.startsWith("is "))
      absent <- theirs -- ours
    } yield s"$name: $absent"
    assertEquals(missing.sorted, Nil)
  }

}

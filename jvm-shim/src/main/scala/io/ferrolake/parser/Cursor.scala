package io.ferrolake.parser

import io.ferrolake.catalog.{LakeTable, Names}
import org.apache.spark.sql.catalyst.parser.{ParseException, ParserInterface}
import org.apache.spark.sql.catalyst.trees.Origin
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.Table

/** Moves through a statement's tokens. Spark parses the names and literals among them. */
private[parser] final class Cursor(text: String, val spark: ParserInterface) {
  private var rest = Tokens.of(text)

  def isDone: Boolean = rest.isEmpty

  /** @param phrase words, with `|` between the forms of one */
  def isAt(phrase: String): Boolean = {
    val words = phrase.split(' ')
    rest
      .take(words.length)
      .corresponds(words)((token, word) => word.split('|').exists(token.equalsIgnoreCase))
  }

  def accept(phrase: String): Boolean = isAt(phrase) && { take(phrase.count(_ == ' ') + 1); true }
  def expect(phrase: String): Unit = if (!accept(phrase)) fail()
  def after[T](phrase: String)(read: => T): Option[T] = Option.when(accept(phrase))(read)

  def fail(): Nothing = throw new ParseException(Some(text), Origin(), "PARSE_SYNTAX_ERROR",
    Map("error" -> rest.headOption.fold("end of input")(token => s"'$token'"), "hint" -> ""))

  /** The text of a name of any number of parts, which may be no valid one. */
  def nameText(): String = {
    val part = if (isAt("IDENTIFIER (")) s"${take(1)}(${inParentheses()})" else take(1)
    part + after(".")(s" . ${nameText()}").mkString
  }

  def name(): Seq[String] = spark.parseMultipartIdentifier(nameText())

  def list[T](read: => T): List[T] = {
    val first = read
    first :: after(",")(list(read)).getOrElse(Nil)
  }

  def isAtString: Boolean = rest.headOption.exists(token => "'\"".contains(token.head))
  def string(): String = if (isAtString) spark.parseExpression(take(1)).eval().toString else fail()

  def number[T](parse: String => Option[T]): T = {
    val sign = after("-")("-").mkString
    val value = rest.headOption.flatMap(digits => parse(sign + digits)).getOrElse(fail())
    take(1)
    value
  }

  /** The text up to the end, or up to the phrase outside parentheses. */
  def until(phrase: String): String = {
    val parts = Seq.newBuilder[String]
    while (!isDone && !isAt(phrase)) parts += (if (isAt("(")) s"( ${inParentheses()} )" else take(1))
    parts.result().mkString(" ")
  }

  def inParentheses(): String = {
    expect("(")
    val inner = until(")")
    expect(")")
    inner
  }

  /** By name, or by a path in quotes. */
  def anyTable(command: String): SparkSession => Table =
    if (isAtString) {
      val path = string()
      Names.existing(_, path)
    } else {
      val parts = name()
      Names.table(_, parts, command)
    }

  def table(command: String): SparkSession => LakeTable = anyTable(command).andThen(Names.asLake(command))

  private def take(count: Int): String = {
    val taken = rest.take(count).mkString(" ")
    rest = rest.drop(count)
    taken
  }
}

package io.ferrolake.parser

import org.antlr.v4.runtime.{CharStreams, Token}
import org.antlr.v4.runtime.misc.Interval
import org.apache.spark.sql.catalyst.parser.SqlBaseLexer

/** A statement's tokens as Spark sees them, without comments, read only as far as they are asked for. */
private[parser] object Tokens {
  def of(statement: String): LazyList[String] = {
    val original = CharStreams.fromString(statement)
    // The lexer knows only capitals. Changing ASCII alone keeps every position.
    val lexer =
      new SqlBaseLexer(CharStreams.fromString(statement.map(char => if (char < 128) char.toUpper else char)))
    lexer.removeErrorListeners()
    LazyList
      .continually(lexer.nextToken())
      .takeWhile(_.getType != Token.EOF)
      .filter(_.getChannel == Token.DEFAULT_CHANNEL)
      .map(token => original.getText(Interval.of(token.getStartIndex, token.getStopIndex)))
      .filter(_ != ";")
  }
}

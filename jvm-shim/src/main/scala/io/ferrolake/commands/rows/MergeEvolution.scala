package io.ferrolake.commands.rows

import io.ferrolake.bridge.wire.RedefinitionKind
import io.ferrolake.commands.Redefine
import io.ferrolake.table.{Redefinition, Transaction}
import io.ferrolake.write.Evolution
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute
import org.apache.spark.sql.catalyst.plans.logical.{InsertAction, InsertStarAction, MergeIntoTable, UpdateAction, UpdateStarAction}
import org.apache.spark.sql.types.StructType

/** Gives the target of a MERGE those fields of the source that its clauses assign. */
private[rows] object MergeEvolution {
  def apply(transaction: Transaction, merge: MergeIntoTable, source: StructType): Unit = {
    val qualifier = merge.targetTable.output.take(1).flatMap(_.qualifier)
    def path(names: Seq[String]) = names.drop(qualifier.tails
        .find(prefix =>
          prefix.size < names.size && prefix.corresponds(names.take(prefix.size))(_.equalsIgnoreCase(_)))
        .fold(0)(_.size))
    val paths = (merge.matchedActions ++ merge.notMatchedActions).flatMap { action =>
      val keys = Some(action)
        .collect {
          case update: UpdateAction => update.assignments
          case insert: InsertAction => insert.assignments
        }
        .toSeq
        .flatten
        .map(_.key)
      val isStar = action.isInstanceOf[UpdateStarAction] || action.isInstanceOf[InsertStarAction]
      if (isStar) Seq(Nil) else keys.collect { case UnresolvedAttribute(names) => path(names) }
    }
    new Evolution(transaction.table, transaction.settings, Evolution.ImplicitCasts)
      .schemaFor(within(source, paths))
      .foreach(schema => Redefine(transaction, Redefinition(RedefinitionKind.Evolve, Some(schema))))
  }

  private def within(source: StructType, paths: Seq[Seq[String]]): StructType =
    if (paths.exists(_.isEmpty)) source
    else
      StructType(source.flatMap { field =>
        (field.dataType, paths.filter(_.head.equalsIgnoreCase(field.name)).map(_.tail)) match {
          case (inner: StructType, below) =>
            Some(within(inner, below)).filter(_.nonEmpty).map(kept => field.copy(dataType = kept))
          case (_, below) => Option.when(below.exists(_.isEmpty))(field)
        }
      })
}

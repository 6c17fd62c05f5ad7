package io.ferrolake.read.joins

import java.util.IdentityHashMap

import scala.collection.mutable
import scala.jdk.CollectionConverters._

import io.ferrolake.compat.{AwaitJoinKeys, SparkSession, Stages}
import io.ferrolake.read.{Among, LakeScan, ScanNode}
import io.ferrolake.table.settings.Settings
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeLike, ShuffleExchangeExec}

/** Gives a scan the keys of the other side of a join, so that rows without a match never cross.
  *
  * Adaptive execution applies it to each new plan. A side that has run gives its keys if they turn out few. For one
  * that promises so and has not run, the scan waits.
  */
final class KeysInScans(spark: SparkSession) extends Rule[SparkPlan] {
  import KeysInScans._

  override def apply(plan: SparkPlan): SparkPlan = {
    val settings = new Settings(spark)
    if (plan.exists(ScanNode.unapply(_).nonEmpty) && settings.adaptsJoins) new Round(plan, settings).result
    else plan
  }
}

private object KeysInScans {

  /** So few keys of a broadcast cost next to nothing. */
  private val FewKeys = 20000

  /** A side that nothing filters may well have every key that the scan has. */
  private val RowsPerUnfilteredKey = 200

  private val Turns = 2

  private def byNode[T]: mutable.Map[SparkPlan, T] = new IdentityHashMap[SparkPlan, T].asScala

  private final class Round(plan: SparkPlan, settings: Settings) {
    private val (minRows, maxKeys) = (settings.minRowsForJoinKeys, settings.memory.joinKeys)
    private val narrowed = byNode[LakeScan]

    private val shares = byNode[Double]

    /** For an exchange, the sides that it waits for. */
    private val awaited = byNode[List[SparkPlan]]

    private val estimates = new Estimates(shares.getOrElse(_, 1.0))

    def result: SparkPlan = {
      // Keys that a side is to take make its own keys worth more, so those that were declined get further turns.
      (1 to Turns).foldLeft(new Offers(plan).all) { (open, _) =>
        open
          .map(offer => (offer, estimates.of(offer.source.node).rows))
          .sortBy(_._2)
          .map(_._1)
          .filterNot(take)
      }: Unit
      lazy val gate = Stages.gate(plan)
      plan.transformDown {
        case node if narrowed.contains(node) => ScanNode.replaced(node, narrowed(node))
        case exchange if awaited.contains(exchange) =>
          val waiting = AwaitJoinKeys(exchange.children.head, gate)
          // Comet gives up every join above a broadcast of an operator that it does not know, but not above a shuffle.
          val hides = settings.hasComet && exchange.isInstanceOf[BroadcastExchangeLike]
          exchange.withNewChildren(Seq(if (hides) ShuffleExchangeExec(SinglePartition, waiting) else waiting))
      }
    }

    /** Returns whether it did. */
    private def take(offer: Offer): Boolean = {
      val Offer(source, Receiver(node, scan, column, exchange, isExact)) = offer
      val keys = estimates.of(source.node)
      val isTaken = isWorthIt(source, keys, estimates.of(node)) && source.isSteady && !exchange.exists(
        needs(source.node, _))
      if (isTaken) {
        shares(node) = shares.getOrElse(node, 1.0) * keys.share.min(1)
        if (!source.isFinished)
          exchange.foreach(it => awaited(it) = source.node :: awaited.getOrElse(it, Nil))
        else
          source.values(maxKeys).foreach { values =>
            narrowed(node) = narrowed.getOrElse(node, scan).withKeys(Among(column, values), isExact)
          }
      }
      isTaken
    }

    private def isWorthIt(source: KeySource, keys: Estimate, scan: Estimate): Boolean = {
      val isFew = source.isBroadcast && keys.rows <= FewKeys
      val spares = keys.rows * (if (keys.share <= 0.5) 2 else RowsPerUnfilteredKey) <= scan.rows
      keys.rows <= maxKeys &&
      (minRows == 0 || isFew && source.isFinished && keys.share < 1 || spares && (isFew || scan.scanned >= minRows))
    }

    /** Whether `side` cannot end before `exchange` has. */
    private def needs(side: SparkPlan, exchange: SparkPlan, seen: mutable.Map[SparkPlan, Unit] = byNode)
        : Boolean =
      seen.put(side, ()).isEmpty && ((side eq exchange) ||
        (side.children ++ awaited.getOrElse(side, Nil)).exists(needs(_, exchange, seen)))
  }
}

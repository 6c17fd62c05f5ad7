package io.ferrolake

/** What each statement does, whether it came as SQL, from a DataFrame or through `DeltaTable`.
  *
  * A statement resolves its expressions against the version that it changes, inside its transaction.
  */
package object commands

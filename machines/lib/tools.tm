# Routines for one tape whose blank is `_`. Bring them in with:  import "tools"
#
# Each goes on to `then`, which is a state or another call. A word is a stretch of symbols with no blank in it.
# A routine that carries symbols has to name them, so those take the first and the last of a range: copy(a, z, …).

set digit: 0..9
set letter: a..z

# Moves in the direction L or R, and stops on the first c.
routine seek(c, direction, then):
    go {c} -> * S {then}
    go *   -> * {direction} go

# Writes blanks in the direction L or R, and stops on the first blank that was there already.
routine erase(direction, then):
    go _ -> * S {then}
    go * -> _ {direction} go

# Moves the symbols from the head to the next blank in the direction L or R one cell that way, and writes `fill`
# in the cell that this frees. Stops on the cell after the last that it moved.
routine shift(first, last, direction, fill, then):
    lift _ -> {fill} {direction} {then}
    for c in {first}..{last} if c != '_':
        lift {c}      -> {fill} {direction} drop({c})
        drop({c}) _   -> {c} {direction} {then}
        for d in {first}..{last} if d != '_':
            drop({c}) {d} -> {c} {direction} drop({d})

# Writes the word that starts under the head a second time, after one blank. Stops on that blank.
# The symbol that is being carried leaves a gap, which marks the place to come back to.
routine copy(first, last, then):
    lift _ -> * S {then}
    for c in {first}..{last} if c != '_':
        lift {c}     -> _ R over({c})
        over({c}) _  -> * R write({c})
        over({c}) *  -> * R over({c})
        write({c}) _ -> {c} L back({c})
        write({c}) * -> * R write({c})
        back({c}) _  -> * L mend({c})
        back({c}) *  -> * L back({c})
        mend({c}) _  -> {c} R lift
        mend({c}) *  -> * L mend({c})

# Compares the word that starts under the head with the one after it and one blank, and goes to `same` or to
# `different`. It writes `mark`, which neither word may hold, over each pair of symbols that it has matched.
routine compare(first, last, mark, same, different):
    lift _      -> * R rest
    rest {mark} -> * R rest
    rest _      -> * S {same}
    rest *      -> * S {different}
    for c in {first}..{last} if c != '_' and c != mark:
        lift {c}          -> {mark} R over({c})
        over({c}) _       -> * R match({c})
        over({c}) *       -> * R over({c})
        match({c}) {mark} -> * R match({c})
        match({c}) {c}    -> {mark} L seek(_, L, back)
        match({c}) *      -> * S {different}
    back {mark} -> * R lift
    back *      -> * L back

# An import ignores what follows. It makes this file a machine too, which puts the routines to the test: it copies
# a word, compares the two, and if they are the same erases the copy and puts an a in front.
start: copy(a, b, check)
accept: done

check _ -> * L seek(_, L, first)
first _ -> * R compare(a, b, c, tidy, wrong)
tidy  _ -> * L erase(L, rewind)
rewind _ -> * L seek(_, L, insert)
insert _ -> * R shift(a, c, R, a, done)

test "abba" -> "acccc"
test "b" accepts

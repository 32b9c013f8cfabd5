# Rogozhin's universal machine, with 4 states, 6 symbols and only 22 rules, which runs any 2-tag system.
#
# The table is from Yurii Rogozhin, Small universal Turing machines (1996). `<` and `>` stand for his
# two marked forms of b. The tape holds the productions in 1s and bs, then the word: each letter is
# a run of 1s, with c between letters. The head starts on the word.
#
# The tape below is a published run: a -> aa on the word aah, where h halts. It takes 517 steps, or
# 518 for those who count the halt.
name: rogozhin
blank: 0
start: 1
tape: "<bb1b1bbb1c1c11111"
head: 9

# Look up the first letter's production: each 1 of the letter passes one b of the program.
1  0 -> < L 1
1  1 -> < L 1
1  < -> 0 R 1
1  > -> b L 1
1  b -> > R 1
1  c -> 0 R 4

# States 2 to 4 copy the production to the end of the word. State 3 halts on `<`.
2  0 -> 1 L 2
2  1 -> 0 R 2
2  < -> > L 2
2  > -> < R 2
2  b -> > L 3
2  c -> b R 2

3  0 -> c R 1
3  1 -> 1 R 3
3  > -> b R 3
3  b -> < R 4
3  c -> 1 R 1

4  0 -> c L 2
4  1 -> 0 R 4
4  > -> < R 4
4  b -> c L 2
4  c -> b R 4

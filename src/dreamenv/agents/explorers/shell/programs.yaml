# Small programs by suffix. A word in «» is drawn once for each file; see Words for the kinds. «noun2» is another noun.
py:
  - |
    import sys

    «nouns» = sys.argv[1:] or ["«noun2»", "«noun3»"]
    for number, name in enumerate(«nouns», 1):
        print(f"{number}. {name}")
  - |
    """«Phrase»."""

    «NOUN» = «number»


    def «verb»_«noun»(size):
        if size > «NOUN»:
            raise ValueError(f"«noun» too large: {size}")
        return size * «digit»


    print(«verb»_«noun»(«number2»))
  - |
    class «Noun»:
        def __init__(self, name, «setting»=«number»):
            self.name = name
            self.«setting» = «setting»

        def __str__(self):
            return f"{self.name} ({self.«setting»})"


    if __name__ == "__main__":
        print(«Noun»("«adjective»"))
  - |
    from collections import Counter

    # TODO: «phrase»
    «nouns» = ["«status»", "«status2»", "«status»", "«status3»"]
    for name, count in Counter(«nouns»).most_common():
        print(name, count)
  - |
    import json

    settings = {"«setting»": «number», "owner": "«user»"}
    with open("«noun».json", "w") as out:
        json.dump(settings, out)
        out.write("\n")
    print("saved", len(settings), "settings")
  - |
    prices = {"«noun»": «price», "«noun2»": «price2»}
    print("total:", round(sum(prices.values()), 2))
    print(prices["«noun3»"])
  - |
    import os

    for name in sorted(os.listdir(".")):
        print("dir " if os.path.isdir(name) else "file", name)
sh:
  - |
    #!/bin/bash
    # «Phrase»
    echo "«verb» «nouns»: ${1:-«adjective»}"
  - |
    #!/bin/sh
    for name in «noun» «noun2» «noun3»; do
      echo "«verb» $name"
    done
    echo done
  - |
    #!/usr/bin/env bash
    set -e
    mkdir -p «folder»
    echo "«phrase»" >> «folder»/«noun».txt
    wc -l «folder»/«noun».txt
  - |
    #!/bin/bash
    if [ $# -lt 1 ]; then
      echo "usage: $0 «NOUN»" >&2
      exit «digit»
    fi
    echo "$1 is «status»"
  - |
    «NOUN»=«number»
    echo "«nouns» left: $((«NOUN» - «digit»))"
js:
  - |
    const «nouns» = [«number», «number2», «number3»];
    const total = «nouns».reduce((sum, n) => sum + n, 0);
    console.log(`«nouns»: ${«nouns».length}, total: ${total}`);
  - |
    // «Phrase»
    function «verb»«Noun»(name) {
      return { name, «setting»: «number», «flag»: true };
    }

    console.log(«verb»«Noun»("«noun»"));
    module.exports = { «verb»«Noun» };
  - |
    const names = ["«user»", "«user2»", "«user3»"];
    names.sort().forEach((name, i) => console.log(i, name.toUpperCase()));
c:
  - |
    #include <stdio.h>

    int main(void) {
        for (int i = 1; i <= 3; i++)
            printf("«noun» %d\n", i * «digit»);
        return 0;
    }
  - |
    #include <stdio.h>
    #define MAX_«NOUN» «number»

    /* «Phrase» */
    static int «verb»_«noun»(int n) { return n > MAX_«NOUN» ? MAX_«NOUN» : n; }

    int main(void) {
        printf("%d\n", «verb»_«noun»(«number2»));
        return 0;
    }
pl:
  - |
    #!/usr/bin/perl
    use strict;
    my %«nouns» = («noun2» => «number», «noun3» => «number2»);
    print "$_: $«nouns»{$_}\n" for sort keys %«nouns»;
sql:
  - |
    CREATE TABLE «nouns» (id INTEGER PRIMARY KEY, name TEXT, qty INTEGER);
    INSERT INTO «nouns» VALUES (1, '«noun2»', «number»), (2, '«noun3»', «number2»);
    SELECT name, qty FROM «nouns» ORDER BY qty;
go:
  - "package main\n\nimport \"fmt\"\n\n// «Phrase».\nfunc «verb»«Noun»(n int) int {\n\treturn n + «number»\n}\n\n\
    func main() {\n\tfmt.Println(«verb»«Noun»(«digit»))\n}\n"
rs:
  - |
    pub struct «Noun» {
        pub «setting»: u32,
    }

    // FIXME: «phrase»
    pub fn «verb»_«noun»(item: &«Noun») -> bool {
        item.«setting» > «number»
    }
java:
  - |
    public class «Noun» {
        private int «noun»Count = «number»;

        public int «verb»() {
            return «noun»Count * «digit»;
        }
    }
rb:
  - |
    class «Noun»
      def «verb»(«noun»)
        puts "«adjective» #{«noun»}"
      end
    end
ts:
  - |
    export interface «Noun» {
      id: number;
      «noun»: string;
      «flag»?: boolean;
    }

    export const DEFAULT_«NOUN» = «number»;

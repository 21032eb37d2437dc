# The words of the sites in every invented world. None of them states a fact.
names: [Atlas, Register, Almanac, Compendium, Archive, Gazetteer, Companion, Index, Handbook, Survey, Digest, Notebook]
papers: [Courier, Gazette, Herald, Chronicle, Observer, Messenger]
forums: [Forum, Commons, Exchange, Queries]
paths: ["{plural}/{name}", "wiki/{name}", "entry/{name}", "{plural}/{name}.html", "records/{plural}/{name}", "{name}"]
titles:
  - "{name}"
  - "{name} | {site}"
  - "{name} - {site}"
  - "{name} ({noun})"
  - "{name}: facts and figures"
  - "{name}: an entry in the {site}"
  - "Notes on {name}"
  - "What is known about {name}"
introductions:
  - "{name} is listed among the {plural} of the {region}."
  - "{name} has a place in our survey of the {plural} of the {region}."
  - "{name} appears in the records of the {region}, under {plural}."
  - "{name} is one of the {plural} that the {site} covers."
  - "{name} is a familiar name to anyone who studies the {plural} of the {region}."
  - "{name} belongs to the story of {subject} in the {region}."
questions: ["Can you tell me the {label}?", "What do the records give as the {label}?", "Is the {label} known?"]
sections: [Details, At a glance, From the records, Key facts, Particulars]
tallies: ["That makes {count} in all.", "The list is complete, with {count} in all.", "In all: {count}."]
footers:
  - Corrections are welcome, if they come with a source.
  - This entry is partial, and other sites hold further details.
  - Compiled by volunteers from papers in local collections.
  - Please credit the {site} if you quote this page.
  - ""
confusions: ["Not to be confused with {twin}.", "For the similarly named {noun}, see {twin}."]
threads:
  - ["Looking for the {label} of {name}", "Does anyone know the {label} of {name}? My own notes leave it out."]
  - ["Help with {name} ({label})", "I have searched all week for the {label} of {name}, and found nothing."]
  - ["Source for the {label} of {name}?", "For a talk, I need the {label} of {name}. Where should I look?"]
replies:
  - I cannot help with that, but here is what I have on another.
  - Take care, because it is easy to pick up the wrong entry. This is the one I found.
  - Nothing on yours, sorry. My notes do have this.
roundups:
  - ["A few {plural} worth knowing", "Our columnist picks some favourites. This is no complete list."]
  - ["From our files: {plural} and their {label}", "A handful of entries, chosen at random from our files."]
  - ["Readers ask about {plural}", "This week's post brought questions on several of them."]
strays:
  - ["A recipe for {word} dumplings", "Rub the fat into the flour, rest the dough, and simmer until they float. Every household in the {region} has its own way."]
  - ["Lost: a cat called {word}", "She answers to her name when it suits her. Please look in sheds before locking up."]
  - ["The week's weather", "Showers will cross the {region}, with brighter spells later. Expect fog on {word} Moor."]
  - ["An evening class on {subject}", "Beginners are welcome at {word} Hall. Bring a pencil; no knowledge of {plural} is assumed."]
  - ["Postcards of {plural} for sale", "A shoebox of views from the {region}, unsorted and mostly unlabelled. Ask at the {word} stall."]
  - ["Roadworks on {word} Lane", "The lane is shut while a drain is mended. Carts and buses will be sent round by the common."]
  - ["Why we should care about {subject}", "The {plural} of the {region} deserve better records, writes a reader. Dates and figures are scattered over many sites."]
  - ["The {word} choir wants voices", "No audition is needed. Rehearsals end with cake."]
  - ["Crossword: {plural} special", "This month's grid is for lovers of {subject}. The solution will be printed next time."]
  - ["Allotment notes", "Lift the last roots before the frost, and mulch the {word} beans. Slugs have had a good year."]

package mqsc

var namelist = on(KindNamelist)

var namelistAttributes = []attribute{
	{"NAMCOUNT", namelist, count, "0", shown, "How many names it holds"},
	{"NAMES", namelist, listOfEach(objectName), "", acts, "The names"},
	{"DESCR", namelist, text(64), "", acts, "A description"},
	{"ALTDATE", namelist, date, "", shown, "Date of the last change"},
	{"ALTTIME", namelist, clock, "", shown, "Time of the last change"},
}
